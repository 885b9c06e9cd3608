#include "tools/eval/true_objects.h"

#include <cstring>

#include "core/image/labels.h"
#include "data/image/canvas.h"
#include "data/image/drawn_mask.h"

namespace unet::tools {

TrueObjects::TrueObjects(const data::Item& item, const ModelInfo& model, const MaskReading& reading,
                         Extent image)
    : model_(model),
      rows_(model.output().has_boundary()
                ? data::draw_objects(item)
                : data::scaled(data::open_truth(item, {model.classes, reading},
                                                model.output().is_multilabel()),
                               image)),
      finder_(image, {model.output().is_multilabel() ? Decode::kSigmoid : Decode::kArgmax},
              model.outputs()),
      decisions_(image.w * model.mask_channels()),
      identities_(model.output().has_boundary() ? image.w : 0) {}

std::span<const Decision> TrueObjects::next_row() {
  const auto* pixel = reinterpret_cast<const uint8_t*>(rows_->next_row());
  if (!identities_.empty()) std::memcpy(identities_.data(), pixel, rows_->info().row_bytes());
  const bool overlap = model_.output().is_multilabel();
  const int64_t layers = model_.mask_channels();
  const uint8_t background = background_of(model_.classes);
  for (Decision* to = decisions_.data(); to != decisions_.data() + decisions_.size();
       pixel += rows_->info().bands) {
    for (int64_t layer = 0; layer < layers; ++layer) {
      const uint8_t label = overlap ? layer : pixel[0];
      const bool is_object = overlap ? (pixel[1 + layer / kPackSize] >> layer % kPackSize & 1) != 0
                                     : label != background;
      const bool ignored = pixel[0] == kIgnoredLabel || model_.classes[label].ignored;
      *to++ = {label, ignored     ? Decision::kNoData
                      : is_object ? Decision::kInside
                                  : Decision::kBackground};
    }
  }
  finder_.add_row(decisions_, identities_);
  return decisions_;
}

}  // namespace unet::tools
