#include "kernels/volume/patch_loss.h"

#include <optional>

#include "kernels/argmax.h"
#include "kernels/map.h"
#include "kernels/math/dice.h"
#include "kernels/math/volume/patch_loss.h"

namespace unet::kernels {
namespace {

/// See math::GroupSite.
Domain by_groups(const ConstView& logits, int64_t groups) {
  return {Shape::matrix(logits.shape.pixels() / groups, groups * logits.pitch), logits.dtype};
}

}  // namespace

void shrink_labels(Stream& stream, ConstView labels, int64_t width, const Index3& stride,
                   View small) {
  Map<math::ShrinkLabels>::run(stream, {small.shape}, labels, width, stride, small);
}

void loss_sums(Stream& stream, const ScoredPatches& patches, View sums) {
  const auto& [logits, labels, regions] = patches;
  if (logits.shape.pixels() == 0) return stream.zero(sums);
  const Domain domain = by_groups(logits, sums.pitch / logits.pitch);
  const int64_t voxels = domain.shape.pixels();
  if (regions.shape.c > 0)
    return Sum<math::SigmoidLossSums>::run(stream, domain, sums, logits, labels, regions, voxels);

  std::optional<ScratchFloats> log_sums;
  if (logits.shape.c > kPackSize) {
    log_sums.emplace(stream, Shape::vector(logits.shape.pixels()));
    Map<math::PixelLogSums>::run(stream, Domain::pixels_of(logits), logits, log_sums->view());
  }
  Sum<math::SoftmaxLossSums>::run(stream, domain, sums, logits, labels,
                                  log_sums ? log_sums->view() : View(), voxels);
}

void loss_of_sums(Stream& stream, ConstView sums, ConstView count, const LossFactors& factors,
                  View loss, View slopes) {
  Map<math::LossOfSums>::run(stream, Domain::single(), sums, count, factors, loss, slopes);
}

void loss_backward(Stream& stream, const ScoredPatches& patches, ConstView slopes, ConstView dloss,
                   GradView dlogits) {
  const auto& [logits, labels, regions] = patches;
  if (regions.shape.c > 0) {
    Map<math::SigmoidLossGrad>::run(stream, Domain::of(logits), logits, labels, regions, slopes,
                                    dloss, dlogits);
  } else {
    Map<math::SoftmaxLossGrad>::run(stream, Domain::pixels_of(logits), logits, labels, slopes,
                                    dloss, dlogits);
  }
}

void count_decisions(Stream& stream, const ScoredPatches& patches, View counts) {
  const auto& [logits, labels, regions] = patches;
  if (logits.shape.pixels() == 0) return;
  std::optional<Temporary<DType::kU8>> winners;
  if (regions.shape.c == 0) {
    winners.emplace(stream, labels.shape);
    argmax(stream, logits, winners->view());
  }
  const ScratchTensor parts =
      Sum<math::PatchDecisions>::parts(stream, by_groups(logits, logits.shape.n), logits,
                                       winners ? winners->view() : View(), labels, regions);
  Join<math::StorePatchDecisions>::run(stream, logits.dtype, parts.view(), counts);
}

}  // namespace unet::kernels
