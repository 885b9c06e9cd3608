#pragma once

#include "kernels/copy_samples.h"

namespace unet::kernels {

/// Scales a window of one image of levels to the size of `to`, by a triangle that widens with the
/// reduction. Beyond the image, the window is mirrored. Unlike resize_images() it rounds only once,
/// and its sums run in the order of data::reduce(), so a frame gets the levels that its file would.
void reduce_image(Stream& stream, const Samples& from, const Rect& window, const Samples& to);

}  // namespace unet::kernels
