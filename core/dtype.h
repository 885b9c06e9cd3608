#pragma once

#include <cstdint>
#include <string_view>

namespace unet {

enum class DType : uint8_t { kF32, kF16, kBF16, kF64, kU8, kI64 };

constexpr int64_t size_of(DType dtype) {
  switch (dtype) {
    case DType::kU8: return 1;
    case DType::kF16:
    case DType::kBF16: return 2;
    case DType::kF32: return 4;
    case DType::kF64:
    case DType::kI64: return 8;
  }
  return 0;
}

/// The type of an image's values, outside a tensor.
enum class Sample : uint8_t { kU8, kU16, kF32 };
constexpr int64_t size_of(Sample sample) { return int64_t{1} << static_cast<int>(sample); }

/// True for the types of activations and weights, which are stored with padded channels. Pixels,
/// labels, counts and double-precision sums are dense.
constexpr bool is_padded(DType dtype) {
  return dtype == DType::kF32 || dtype == DType::kF16 || dtype == DType::kBF16;
}

/// The name that safetensors gives the type.
constexpr std::string_view name_of(DType dtype) {
  switch (dtype) {
    case DType::kF32: return "F32";
    case DType::kF16: return "F16";
    case DType::kBF16: return "BF16";
    case DType::kF64: return "F64";
    case DType::kU8: return "U8";
    case DType::kI64: return "I64";
  }
  return "";
}

}  // namespace unet
