#pragma once

#include <functional>
#include <string>

namespace unet {

/// Takes a line for the user. The library prints nothing itself.
using Notice = std::function<void(const std::string&)>;

}  // namespace unet
