#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "nn/models/encoders/encoder.h"

namespace unet {

/// An encoder that users and files can name.
struct Architecture {
  std::string_view name;
  std::string_view hub_weights;  ///< Its ImageNet weights, or empty.
  std::function<std::unique_ptr<Encoder>(int64_t bands)> make;
  std::string_view smp_name;  ///< Its `encoder_name` there, or empty.
};

std::span<const Architecture> architectures();

/// Throws InputError, with the known names, if there is none.
const Architecture& architecture_named(std::string_view name);

}  // namespace unet
