#include "tools/c/arguments.h"

#include <bit>
#include "core/format.h"

namespace unet::tools {
namespace {

constexpr int32_t kMaxThreads = 4096;

bool on_gpu(int32_t memory, const char* name) {
  if (memory != UNET_HOST && memory != UNET_DEVICE)
    throw InputError("{}: its memory, {}, is neither UNET_HOST nor UNET_DEVICE", name, memory);
  return memory == UNET_DEVICE;
}

/// So that no count of bytes overflows.
void require_shape(const Shape& shape, const char* name) {
  constexpr int64_t kMaxLength = int64_t{1} << 24;
  const auto [min, max] = std::minmax({shape.n, shape.h, shape.w, shape.c});
  if (min < 1 || max > kMaxLength ||
      shape.n * shape.c > (int64_t{1} << 56) / shape.extent().pixels())
    throw InputError("{}: {} images of {} with {} bands cannot be", name, shape.n, shape.extent(),
                     shape.c);
}

}  // namespace

void require_struct_size(size_t given, size_t min, const char* name) {
  if (given < min)
    throw InputError("{}: its struct_size is {}; start it from its UNET_..._INIT", name, given);
}

std::pair<DeviceId, Predictor::Options> read_options(const unet_options* options) {
  if (options == nullptr) return {};
  require_struct_size(options->struct_size, sizeof *options, "options");
  if (options->device < UNET_CPU || options->threads < 0 || options->threads > kMaxThreads ||
      options->memory_limit < 0 || options->precision < UNET_PRECISION_AUTO ||
      options->precision > UNET_BF16) {
    throw InputError(
        "options: one of device {}, threads {}, precision {} and memory_limit {} is out of range",
        options->device, options->threads, options->precision, options->memory_limit);
  }
  constexpr std::array<std::optional<Precision>, 5> kPrecisions{
      std::nullopt, Precision::kFp32, Precision::kTf32, Precision::kFp16, Precision::kBf16};
  return {options->device == UNET_CPU ? DeviceId{} : DeviceId{options->device},
          {options->threads, kPrecisions[options->precision], options->memory_limit,
           options->flips != 0}};
}

Samples read_frame(const unet_frame* frame, const char* name, int64_t bands, bool fills) {
  const auto [data, height, width, row_bytes, format, memory] = required(frame, name);
  if (data == nullptr) throw InputError("{}: its data is null", name);
  if (format < UNET_RGB || format > UNET_BANDS)
    throw InputError("{}: there is no format {}", name, format);
  const int64_t pixel_bytes = std::array<int64_t, 6>{3, 3, 4, 4, 1, bands}[format];
  const Shape stored{1, height, width, pixel_bytes};
  require_shape(stored, name);
  constexpr int64_t kMaxRowBytes = int64_t{1} << 38;
  if (row_bytes != 0 && (row_bytes < -kMaxRowBytes || row_bytes > kMaxRowBytes ||
                         std::abs(row_bytes) < width * pixel_bytes))
    throw InputError("{}: its row_bytes are {}, but a row has {}", name, row_bytes,
                     width * pixel_bytes);

  Samples samples = Samples::interleaved(data, Sample::kU8, stored, row_bytes);
  samples.on_gpu = on_gpu(memory, name);
  if (format < UNET_GREY) samples.shape.c = 3;
  if (format == UNET_BGR || format == UNET_BGRA) {
    samples.data += 2;
    samples.strides.c = -1;
  } else if (format == UNET_GREY && fills && bands == 3) {
    samples.shape.c = 3;
    samples.strides.c = 0;
  }
  return samples;
}

Samples read_tensor(const unet_tensor* tensor, const char* name) {
  const auto [data, batch, channels, height, width, memory] = required(tensor, name);
  if (data == nullptr || std::bit_cast<uintptr_t>(data) % alignof(float) != 0)
    throw InputError("{}: its data is null or misaligned", name);
  const Shape shape{batch, height, width, channels};
  require_shape(shape, name);
  Samples samples = Samples::planar(data, Sample::kF32, shape);
  samples.on_gpu = on_gpu(memory, name);
  return samples;
}

Scan read_volume(const unet_volume* volume, int64_t channels, size_t voxels) {
  require_struct_size(required(volume, "volume").struct_size, sizeof *volume, "volume");
  required(static_cast<const std::byte*>(volume->data), "volume->data");
  if (volume->channels != channels)
    throw InputError("the volume has {} channels, but the model takes {}", volume->channels,
                     channels);
  const Index3 size{volume->depth, volume->height, volume->width};
  constexpr int64_t kMaxVolumeSide = int64_t{1} << 20;
  if (std::ranges::min(size) < 1 || std::ranges::max(size) > kMaxVolumeSide ||
      static_cast<size_t>(voxels_in(size)) != voxels)
    throw InputError("the volume is {}x{}x{}, but there is room for {} labels", size[0], size[1],
                     size[2], voxels);

  Scan scan{.spacing = std::to_array(volume->spacing)};
  scan.channels.resize(channels);
  const auto copy = [&](const auto* from) {
    for (Volume<float>& channel : scan.channels) {
      channel.size = size;
      channel.values.assign(from, from + voxels);
      from += voxels;
    }
  };
  switch (volume->type) {
    case UNET_FLOAT32: copy(static_cast<const float*>(volume->data)); break;
    case UNET_INT16: copy(static_cast<const int16_t*>(volume->data)); break;
    case UNET_UINT16: copy(static_cast<const uint16_t*>(volume->data)); break;
    case UNET_UINT8: copy(static_cast<const uint8_t*>(volume->data)); break;
    default: throw InputError("the volume has the unknown type {}", volume->type);
  }
  return scan;
}

}  // namespace unet::tools
