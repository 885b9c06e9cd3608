#pragma once

#include "tests/support/array.h"

namespace unet::test {

/// Pillow's bilinear resize of one image of whole levels, written out plainly.
Array naive_resize(const Array& image, Extent size);

}  // namespace unet::test
