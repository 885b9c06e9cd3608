#include "nn/infer/output_rows.h"

#include <algorithm>
#include "core/context.h"
#include "kernels/decide.h"
#include "kernels/image_quality.h"
#include "nn/infer/transfer.h"

namespace unet {

Tensor OutputRows::labels_on_device(const DecisionRule& rule) const {
  Tensor result = Tensor::empty(
      logits.context(), {1, extent.h, extent.w, rule.layers(logits.channels())}, DType::kU8);
  kernels::decide_labels(logits.context().stream(), logits.view(), stretch, rule,
                         result.mutable_view());
  return result;
}

std::vector<Decision> OutputRows::decisions(const DecisionRule& rule) const {
  const int64_t layers = rule.layers(logits.channels());
  const Tensor result = Tensor::empty(
      logits.context(), {1, extent.h, extent.w, layers * int64_t{sizeof(Decision)}}, DType::kU8);
  kernels::decide(logits.context().stream(), logits.view(), stretch, rule, result.mutable_view());
  std::vector<Decision> values(extent.pixels() * layers);
  result.read(std::as_writable_bytes(std::span(values)));
  return values;
}

Tensor OutputRows::probabilities_on_device(Decode decode) const {
  Tensor result = Tensor::empty(logits.context(), logits.shape().with_extent(extent), DType::kF32);
  (decode == Decode::kSigmoid ? kernels::sigmoids : kernels::probabilities)(
      logits.context().stream(), logits.view(), stretch, result.mutable_view());
  return result;
}

void OutputRows::deliver_levels(const Samples& to) const {
  const float white = to.type == Sample::kU8 ? 255 : 65535;
  const Tensor levels = Tensor::empty(logits.context(), logits.shape(), DType::kF32);
  kernels::to_levels(logits.context().stream(), logits.view(), normalization.view(), white,
                     levels.mutable_view());
  deliver(levels, to, white);
}

std::vector<float> OutputRows::probabilities(Decode decode) const {
  return channels_first(probabilities_on_device(decode));
}

int64_t rows_at_once(int64_t width, int64_t classes) {
  constexpr int64_t kMaxValues = int64_t{1} << 24;
  return std::max<int64_t>(kMaxValues / (width * padded(classes)), 1);
}

void stretch_into_rows(const Tensor& logits, const Rect& window, Extent image,
                       const RowSink& sink) {
  const int64_t rows = rows_at_once(image.w, logits.channels());
  for (int64_t top = 0; top < image.h; top += rows) {
    sink({top,
          {std::min(rows, image.h - top), image.w},
          logits,
          {window.extent(), top - window.top, -window.left}});
  }
}

std::vector<float> channels_first(const Tensor& image) {
  std::vector<float> planes(image.shape().pixels() * image.channels());
  deliver(image, Samples::planar(planes.data(), Sample::kF32, image.shape()));
  return planes;
}

}  // namespace unet
