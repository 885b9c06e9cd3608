#include "nn/losses/deep_supervision.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/image/labels.h"
#include "core/op.h"
#include "kernels/cross_entropy.h"
#include "kernels/volume/patch_loss.h"
#include "nn/losses/distance.h"

namespace unet {
namespace {

Index3 divided(const Index3& size, const Index3& stride) {
  return {size[0] / stride[0], size[1] / stride[1], size[2] / stride[2]};
}

}  // namespace

Tensor region_table(Context& context, const VolumeLabels& labels) {
  if (!labels.has_regions()) return {};
  Tensor table = Tensor::empty(context, Shape::matrix(kMaxClasses, labels.outputs()), DType::kF32);
  std::vector<float> values(table.view().elements());
  for (int64_t region = 0; region < labels.outputs(); ++region) {
    for (const int number : labels.classes[region].numbers)
      values.at(number * table.view().pitch + region) = 1;
  }
  table.write(values);
  return table;
}

DeepSupervisionLoss::DeepSupervisionLoss(Context& context, const VolumePlans& plans)
    : context_(context),
      patch_size_(plans.patch_size()),
      strides_(std::max<int64_t>(plans.network.stages() - 2, 1)),
      classes_(plans.labels.outputs()),
      batch_dice_(plans.batch_dice),
      ignores_(plans.labels.ignore.has_value()),
      regions_(region_table(context, plans.labels)) {
  for (int64_t head = 0; head < std::ssize(strides_); ++head)
    strides_[head] = plans.network.total_stride(head);
}

DeepSupervisionLoss::Batch DeepSupervisionLoss::begin(const Tensor& labels, int64_t batch_size,
                                                      std::span<const Interval> micro_batches,
                                                      const Forward& forward) const {
  Stream& stream = context_.stream();
  const Span span(stream, "deep supervision's targets");
  const int64_t patches = labels.shape().n;
  const Interval slab = labels.rows();
  if (labels.dtype() != DType::kU8 ||
      labels.shape().with_extent(labels.whole_extent()) != volume_shape(patches, patch_size_, 1)) {
    throw Error("deep supervision: expected labels of U8 {}, got {} {}",
                volume_shape(patches, patch_size_, 1), labels.dtype(), labels.shape());
  }

  Batch batch{std::vector(strides_.size(), labels), batch_size};
  for (size_t head = 0; head < strides_.size(); ++head) {
    const Index3& stride = strides_[head];
    if (voxels_in(stride) == 1) continue;
    if (slab.first % stride[0] != 0 || slab.end % stride[0] != 0)
      throw Error("deep supervision: a slab's depth must be a multiple of {}", stride[0]);
    const Index3 size = divided({slab.size(), patch_size_[1], patch_size_[2]}, stride);
    const Tensor small = Tensor::empty(context_, volume_shape(patches, size, 1), DType::kU8);
    kernels::shrink_labels(stream, labels.view(), patch_size_[2], stride, small.mutable_view());
    const auto& partition = labels.partition();
    batch.targets[head] = small.with_partition(
        partition ? partition->scaled(1, stride[0], patch_size_[0] / stride[0]) : nullptr);
  }

  if (ignores_) {
    batch.counts =
        Tensor::empty(context_, kernels::kCountShape.with_batch(std::ssize(strides_)), DType::kF64);
    for (int64_t head = 0; head < std::ssize(strides_); ++head) {
      kernels::count_labelled(stream, batch.targets[head].view(), {},
                              batch.counts.mutable_view().image(head));
    }
    context_.communicator().all_reduce(stream, batch.counts.mutable_view());
  }

  if (batch_dice_ && micro_batches.size() > 1) {
    batch.sums = room_for_sums(1, std::ssize(micro_batches));
    for (int64_t part = 0; part < std::ssize(micro_batches); ++part)
      add_up(forward(micro_batches[part]), batch, micro_batches[part], batch.sums, part);
    context_.communicator().all_reduce(stream, batch.sums.mutable_view());
  }
  return batch;
}

Tensor DeepSupervisionLoss::room_for_sums(int64_t groups, int64_t parts) const {
  const Shape shape = kernels::loss_sums_shape(groups, classes_);
  return Tensor::empty(context_, shape.with_batch(std::ssize(strides_)).with_height(parts),
                       DType::kF64);
}

void DeepSupervisionLoss::add_up(std::span<const Tensor> heads, const Batch& batch,
                                 Interval patches, const Tensor& sums, int64_t part) const {
  for (int64_t head = 0; head < std::ssize(heads); ++head) {
    const Tensor labels = batch.targets.at(head).images(patches);
    const Op op("deep supervision's sums", {heads[head], labels});
    op.expect("logits", heads[head], labels.shape().with_channels(classes_),
              context_.activation_dtype());
    kernels::loss_sums(op.stream(), {heads[head].view(), labels.view(), regions_.view()},
                       sums.mutable_view().rows(head, {part, part + 1}));
  }
}

std::vector<DeepSupervisionLoss::Term> DeepSupervisionLoss::terms(std::span<const Tensor> heads,
                                                                  const Batch& batch,
                                                                  Interval patches) const {
  const Span span(context_.stream(), "deep supervision's loss");
  const int64_t count = std::ssize(strides_);
  if (std::ssize(heads) != count)
    throw Error("deep supervision: expected {} heads, got {}", count, heads.size());
  Communicator& ranks = context_.communicator();
  const bool in_slabs = batch.targets[0].partition() != nullptr;
  const int64_t groups = batch_dice_ ? 1 : patches.size();

  Tensor sums = batch.sums;
  if (!sums.defined()) {
    if (batch_dice_ && patches.size() != batch.targets[0].shape().n)
      throw Error("deep supervision: with batch_dice, begin() must be given the micro-batches");
    sums = room_for_sums(groups, 1);
    add_up(heads, batch, patches, sums, 0);
    if (batch_dice_ || (in_slabs && groups > 0))
      ranks.all_reduce(context_.stream(), sums.mutable_view());
  }

  // Whoever has the same sums works out the same value, and takes a share of it.
  const auto size = static_cast<double>(batch.size);
  const double share = in_slabs && ranks.rank() > 0 ? 0
                       : batch_dice_                ? static_cast<double>(patches.size()) / size
                                                    : 1;
  const int64_t first_class = regions_.defined() ? 0 : 1;
  const double dice_terms = (batch_dice_ ? 1 : size) * static_cast<double>(classes_ - first_class);

  std::vector<Term> terms;
  terms.reserve(count);
  for (int64_t head = 0; head < count; ++head) {
    const double weight = std::exp2(-head) / (2 - std::exp2(1 - count));
    // With an ignore label, nnU-Net adds the regions' cross-entropies up; without, it averages
    // them.
    const int64_t entropy_terms = ignores_ ? 1
                                           : batch.size *
                                                 voxels_in(divided(patch_size_, strides_[head])) *
                                                 (regions_.defined() ? classes_ : 1);
    const Term& term = terms.emplace_back(Term{
        batch.targets[head].images(patches), Tensor::empty(context_, Shape::vector(1), DType::kF32),
        Tensor::empty(context_, kernels::loss_sums_shape(groups, classes_), DType::kF32)});
    kernels::loss_of_sums(context_.stream(), sums.view().image(head),
                          ignores_ ? batch.counts.view().image(head) : ConstView(),
                          {classes_, first_class, weight / static_cast<double>(entropy_terms),
                           weight / dice_terms, share},
                          term.value.mutable_view(), term.slopes.mutable_view());
  }
  return terms;
}

Tensor DeepSupervisionLoss::operator()(std::span<const Tensor> heads, const Batch& batch,
                                       Interval patches) const {
  Tensor total;
  for (size_t head = 0; Term & term : terms(heads, batch, patches)) {
    const Tensor& logits = heads[head++];
    const Op op("deep supervision's loss", {logits});
    op.on_backward(term.value, [saved = op.save(logits), labels = term.labels, regions = regions_,
                                slopes = term.slopes](Backward& pass) {
      kernels::loss_backward(pass.stream(), {saved.view(), labels.view(), regions.view()},
                             slopes.view(), pass.output_grad(), pass.input_grad(0));
    });
    total = total.defined() ? add_losses(total, term.value) : term.value;
  }
  return total;
}

Tensor DeepSupervisionLoss::for_backward(std::span<const Tensor> heads, const Batch& batch,
                                         Interval patches, const Tensor& loss_scale) const {
  Tensor total;
  for (size_t head = 0; const Term& term : terms(heads, batch, patches)) {
    const Tensor& logits = heads[head++];
    const Op op("deep supervision's gradient", {logits, loss_scale});
    kernels::loss_backward(op.stream(), {logits.view(), term.labels.view(), regions_.view()},
                           term.slopes.view(), loss_scale.view(),
                           {logits.mutable_view(), GradMode::kOverwrite});
    Tape::seed(logits, logits.detached());
    total = total.defined() ? add_losses(total, term.value) : term.value;
  }
  return total;
}

}  // namespace unet
