#include "kernels/volume/patches.h"

#include <optional>
#include <utility>

#include "kernels/map.h"
#include "kernels/math/volume/patches.h"

namespace unet::kernels {
namespace {

using math::VoxelSummary;
using Step = PackedChannel::Step;

/// The steps on the intensities of some patches.
class Intensities {
 public:
  Intensities(Stream& stream, ConstView packed, const PatchPart& part, int64_t patches)
      : stream_(stream),
        packed_(packed),
        table_(packed.data,
               Shape::vector(PackedPatch::table_bytes(part.first_patch + patches, part.channels)),
               DType::kU8),
        part_(part),
        domain_{{patches * part.channels, part.size[0], part.size[1], part.size[2]}},
        storage_(stream, domain_.shape.with_batch(2 * domain_.shape.n)) {}

  View planes() const { return storage_.view(); }

  void run() const {
    Map<math::WarpPatch>::run(stream_, domain_, packed_, part_, planes());
    for (int axis = 0; axis < 3; ++axis)
      Map<math::BlurPatch>::run(stream_, domain_, table_, part_, axis, planes());
    Map<math::ChangeContrast>::run(stream_, domain_, table_, part_,
                                   summarize(PackedChannel::kContrast).view(), planes());
    Map<math::LowerResolution>::run(stream_, domain_, table_, part_, planes());
    for (const Step step : {PackedChannel::kInvertedGamma, PackedChannel::kGamma}) {
      const ScratchTensor before = summarize(step);
      Map<math::ApplyGamma>::run(stream_, domain_, table_, part_, step, before.view(), planes());
      Map<math::RestoreMoments>::run(stream_, domain_, table_, part_, step, before.view(),
                                     summarize(step).view(), planes());
    }
  }

 private:
  /// One VoxelSummary for each plane that has the step.
  ScratchTensor summarize(Step step) const {
    const auto joining = [&](int64_t count) {
      const int64_t parts = ceil_div(count, VoxelSummary::kFanIn);
      return ScratchTensor(stream_, {domain_.shape.n, 1, parts, sizeof(VoxelSummary)}, DType::kU8);
    };
    const auto sites = [](const ScratchTensor& summaries) {
      return Domain{summaries.view().shape.with_channels(1)};
    };
    ScratchTensor summaries =
        joining(part_.size[0] * part_.size[1] * ceil_div(part_.size[2], kPackSize));
    Map<math::SummarizeVoxels>::run(stream_, sites(summaries), table_, part_, step, planes(),
                                    summaries.view());
    while (summaries.view().shape.w > 1) {
      ScratchTensor fewer = joining(summaries.view().shape.w);
      Map<math::JoinVoxelSummaries>::run(stream_, sites(fewer), table_, part_, step,
                                         summaries.view(), fewer.view());
      summaries = std::move(fewer);
    }
    return summaries;
  }

  Stream& stream_;
  ConstView packed_;
  ConstView table_;
  PatchPart part_;
  Domain domain_;
  ScratchFloats storage_;
};

}  // namespace

void patch_labels(Stream& stream, ConstView packed, const PatchPart& part, View labels) {
  Map<math::PatchLabels>::run(stream, {labels.shape}, packed, part, labels);
}

void patch_images(Stream& stream, ConstView packed, const PatchPart& part, bool intensities,
                  View images) {
  std::optional<Intensities> changed;
  if (intensities) changed.emplace(stream, packed, part, images.shape.n).run();
  Map<math::PatchImages>::run(stream, Domain::of(images), packed, part,
                              changed ? changed->planes() : View(), images);
}

}  // namespace unet::kernels
