#include "nn/metrics/patch_counts.h"

#include "core/op.h"
#include "kernels/volume/patch_loss.h"
#include "nn/losses/deep_supervision.h"

namespace unet {

PatchCounter::PatchCounter(Context& context, const VolumeLabels& labels, int64_t patches)
    : classes_(labels.outputs()),
      regions_(region_table(context, labels)),
      counts_(Tensor::zeros(context, {patches, 1, 4, padded(classes_)}, DType::kF64)) {}

void PatchCounter::add(const Tensor& logits, const Tensor& labels, int64_t first) {
  const Op op("counting patches' decisions", {logits, labels, counts_});
  const Interval patches{first, first + logits.shape().n};
  op.require(logits.channels() == classes_, "expected {} classes, got {}", classes_,
             logits.channels());
  op.require(Interval{0, counts_.shape().n}.covers(patches), "there are only {} patches",
             counts_.shape().n);
  op.expect("labels", labels, logits.shape().with_channels(1), DType::kU8);
  if (patches.empty()) return;
  kernels::count_decisions(op.stream(), {logits.view(), labels.view(), regions_.view()},
                           counts_.images(patches).mutable_view());
}

std::vector<PatchCounter::Counts> PatchCounter::take() {
  Context& context = counts_.context();
  context.communicator().all_reduce(context.stream(), counts_.mutable_view());
  const std::vector<double> values = counts_.read<double>();
  context.stream().zero(counts_.mutable_view());

  std::vector<Counts> all(counts_.shape().n, Counts(classes_));
  for (int64_t patch = 0; patch < std::ssize(all); ++patch) {
    for (int64_t c = 0; c < classes_; ++c) {
      const auto row = [&](int64_t index) {
        return static_cast<int64_t>(values[(patch * 4 + index) * counts_.channels() + c]);
      };
      all[patch][c] = {row(0), row(1), row(2), row(3)};
    }
  }
  return all;
}

}  // namespace unet
