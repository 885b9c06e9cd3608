#pragma once

#include <fmt/core.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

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

/// All that is wrong with a set of files, so that one attempt shows everything there is to mend.
class BadFiles : public InputError {
 public:
  explicit BadFiles(std::vector<std::string> causes)
      : InputError("{}", causes.at(0)),
        causes_(std::make_shared<std::vector<std::string>>(std::move(causes))) {}

  const std::vector<std::string>& causes() const { return *causes_; }

 private:
  std::shared_ptr<const std::vector<std::string>> causes_;  // Copying an exception must not throw.
};

/// Work that has been planned, and is known not to fit.
class DoesNotFit : public InputError {
 public:
  using InputError::InputError;
};

/// A device cannot give the memory that was asked of it.
class OutOfMemory : public Error {
 public:
  using Error::Error;
};

}  // namespace unet
