#pragma once

#include <memory>

#include "data/decode/decoders.h"
#include "data/decode/tiff_handle.h"

namespace unet::data {

/// The page that `tiff` is at.
Rows open_tiff_page(OwnedFile file, std::unique_ptr<TiffHandle> tiff, int& orientation);

}  // namespace unet::data
