#pragma once

#include <cstdint>
#include <vector>
#include "core/image/class_list.h"

namespace unet {

/// A weight for each class: those `asked` for, or if there are none, ones that go with 1/√pixels
/// and average 1 over the pixels. The plain inverse would let a few stray pixels decide the loss.
/// Throws InputError if those asked for do not suit the classes.
std::vector<float> choose_class_weights(const std::vector<double>& asked, const ClassList& classes,
                                        const std::vector<int64_t>& pixels);

/// Where classes overlap, each weight is against the pixels that lack the class, of `all`.
std::vector<float> choose_positive_weights(const std::vector<double>& asked,
                                           const ClassList& classes,
                                           const std::vector<int64_t>& pixels, int64_t all);

}  // namespace unet
