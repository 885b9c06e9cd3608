#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <string>

#include "core/immovable.h"

namespace unet::test {

/// A fresh folder, removed with all in it.
class TempFolder : Immovable {
 public:
  TempFolder();
  ~TempFolder();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

/// The regular files in and below a folder; 0 if there is no such folder.
int64_t count_files(const std::filesystem::path& folder);

/// The message of the E that `action` throws, or a text that says what happened instead.
template <class E, class Action>
std::string message_of(const Action& action) {
  try {
    action();
  } catch (const E& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

}  // namespace unet::test
