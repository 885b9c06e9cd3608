#include "kernels/copy_samples.h"

#include "kernels/map.h"
#include "kernels/math/copy_samples.h"

namespace unet::kernels {
namespace {

// Samples serve for input and output alike, as a caller's own buffers do.
std::byte* bytes_at(const void* data) {
  return const_cast<std::byte*>(static_cast<const std::byte*>(data));
}

}  // namespace

Samples Samples::interleaved(const void* data, Sample type, Shape shape, int64_t row_bytes) {
  const int64_t pixel = shape.c * size_of(type);
  const int64_t row = row_bytes != 0 ? row_bytes : shape.w * pixel;
  return {bytes_at(data), type, shape, {shape.h * row, row, pixel, size_of(type)}};
}

Samples Samples::planar(const void* data, Sample type, Shape shape) {
  const int64_t plane = shape.extent().pixels() * size_of(type);
  return {bytes_at(data),
          type,
          shape,
          {shape.c * plane, shape.w * size_of(type), size_of(type), plane}};
}

Samples Samples::of(const ConstView& view, bool on_gpu) {
  Samples samples = interleaved(view.data, view.dtype == DType::kU8 ? Sample::kU8 : Sample::kF32,
                                view.shape.with_channels(view.pitch));
  samples.shape = view.shape;
  samples.on_gpu = on_gpu;
  return samples;
}

Samples Samples::images(Interval which) const {
  return {data + which.first * strides.n, type, shape.with_batch(which.size()), strides, on_gpu};
}

Samples Samples::part(const Rect& pixels) const {
  return {data + pixels.top * strides.h + pixels.left * strides.w, type,
          shape.with_extent(pixels.extent()), strides, on_gpu};
}

View Samples::span() const {
  Interval bytes{0, size_of(type)};
  for (const auto axis : {&Shape::n, &Shape::h, &Shape::w, &Shape::c})
    (strides.*axis < 0 ? bytes.first : bytes.end) += (shape.*axis - 1) * strides.*axis;
  return {data + bytes.first, Shape::vector(bytes.size()), DType::kU8};
}

void copy_samples(Stream& stream, const Samples& from, const Samples& to, float factor) {
  Map<math::CopySamples>::run(stream, {from.shape.with_channels(1)}, from.span(),
                              math::SampleLayout::of(from), from.shape, factor, to.span(),
                              math::SampleLayout::of(to));
}

void put_item(Stream& stream, const PackedItem& item, int64_t n, View packed) {
  constexpr int64_t kBytes = sizeof item;
  Map<math::PutItem>::run(stream, Domain::single(), item,
                          {packed.data + n * kBytes, Shape::vector(kBytes), DType::kU8});
}

}  // namespace unet::kernels
