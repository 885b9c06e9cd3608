#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace unet {

/// Any failure of the library. The message is one line that names the cause.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// A failure that the user mends by changing an option or a file.
class InputError : public Error {
 public:
  using Error::Error;
};

/// A device cannot give the memory that was asked of it.
class OutOfMemory : public Error {
 public:
  using Error::Error;
};

}  // namespace unet
