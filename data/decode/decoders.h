#pragma once

#include <memory>

#include "data/decode/header.h"
#include "data/decode/stack.h"

namespace unet::data {

using OwnedFile = std::unique_ptr<const EncodedFile>;

// The rows of each are as stored, not upright.
Rows open_with_stb(OwnedFile file, Header header);
Rows open_netpbm(OwnedFile file);
Rows open_npy(OwnedFile file);

// The build takes each of these from its library, or else from absent.cpp.
Rows open_png(OwnedFile file, Header header);
Rows open_jpeg(OwnedFile file, Header header);
Rows open_webp(OwnedFile file, int& orientation);
Rows open_tiff(OwnedFile file, const Pages& pages, int& orientation);
Stack read_tiff_stack(const EncodedFile& file);

/// A level that `ink` and `black` let through, each given as what it leaves of white, up to `max`.
constexpr uint32_t under_inks(uint32_t ink, uint32_t black, uint32_t max) {
  return (ink * black + max / 2) / max;
}

}  // namespace unet::data
