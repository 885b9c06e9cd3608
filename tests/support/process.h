#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

#include "tests/support/files.h"

namespace unet::test {

using Words = std::vector<std::string>;

inline Words operator+(Words a, const Words& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

struct Outcome {
  int status = 0;  ///< Negative if a signal killed it.
  std::string out;
  std::string err;
};

/// One of the tools that were built beside this test program: the real ones, or the simulator's.
class Tool : Immovable {
 public:
  /// `environment` has NAME=value entries, which add to or replace this process's.
  explicit Tool(const Words& command, const Words& environment = {});
  ~Tool();

  pid_t pid() const { return pid_; }
  Outcome wait();

 private:
  TempFolder streams_;
  pid_t pid_ = 0;
};

inline Outcome run(const Words& command, const Words& environment = {}) {
  return Tool(command, environment).wait();
}

/// A CSV file's column, by its name.
std::vector<double> column(const std::filesystem::path& csv, const std::string& name);

}  // namespace unet::test
