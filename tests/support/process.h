#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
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
  std::string output() const;  ///< So far.
  Outcome wait();

 private:
  TempFolder streams_;
  pid_t pid_ = 0;
};

inline Outcome run(const Words& command, const Words& environment = {}) {
  return Tool(command, environment).wait();
}

/// Polls until `condition` holds. False if it has not after two minutes.
bool eventually(const std::function<bool()>& condition);

/// In the order in which they were started.
std::vector<pid_t> children_of(pid_t parent);
/// A zombie is not.
bool is_alive(pid_t process);

Words split(const std::string& text, char separator);

/// A CSV file's column, by its name.
std::vector<double> column(const std::filesystem::path& csv, const std::string& name);

}  // namespace unet::test
