#pragma once

#include <cstdint>
#include <filesystem>
#include <span>

namespace unet::tools {

/// Writes a float32 array of two or more dimensions in NumPy's format, atomically.
void write_npy(const std::filesystem::path& path, std::span<const int64_t> dims,
               std::span<const float> values);

}  // namespace unet::tools
