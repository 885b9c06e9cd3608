#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/file.h"

namespace unet {

/// CRC-32, continued from `so_far`. It tells damage and mistakes, not forgery.
uint32_t checksum(std::span<const std::byte> bytes, uint32_t so_far = 0);

/// Of a file's first `bytes`.
uint32_t checksum(const InputFile& file, int64_t bytes, uint32_t so_far = 0);

}  // namespace unet
