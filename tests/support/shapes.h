#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>

#include "tests/support/process.h"
#include "tools/shapes.h"

namespace unet::test {

/// Ten generated images, and a command that trains on them.
class Shapes {
 protected:
  Shapes() { tools::write_shapes(data, {.count = 10, .size = {40, 56}}); }

  /// Later options replace earlier ones.
  Words train(const Words& more) const {
    return Words{"unet_train", data, "--arch",    "tiny", "--batch-size", "4",
                 "--epochs",   "1",  "--devices", "cpu",  "--out",        out} +
           more;
  }

  /// One line that has all of `parts`, exit status 2, and no folder made.
  void expect_refusal(const Words& command, const Words& parts) const {
    const bool existed = exists(out);
    const Outcome outcome = run(command);
    EXPECT_EQ(outcome.status, 2) << outcome.err;
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
    for (const std::string& part : parts) EXPECT_THAT(outcome.err, HasSubstr(part));
    EXPECT_EQ(exists(out), existed);
  }

  TempFolder folder;
  std::filesystem::path data = folder / "data";
  std::filesystem::path out = folder / "run";
};

}  // namespace unet::test
