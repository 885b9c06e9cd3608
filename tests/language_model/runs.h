#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <string>

#include "core/file.h"
#include "core/random.h"
#include "tests/support/process.h"

namespace unet::test {

/// Runs of a very small language model, on a text of the test's own.
class LanguageRuns {
 protected:
  LanguageRuns() {
    write_file(text / "train.txt", words(400, 1));
    write_file(text / "valid.txt", words(60, 2));
  }

  /// Each is one of 20 words, and mostly the successor of the one before.
  static std::string words(int count, uint64_t seed) {
    std::string all;
    for (uint64_t i = 0, word = 0; i < static_cast<uint64_t>(count); ++i) {
      word = (word + (Random(seed).uniform(i) < 0.9 ? 1 : 7)) % 20;
      all += "w" + std::to_string(word) + (i % 9 == 8 ? '\n' : ' ');
    }
    return all;
  }

  /// Later options win.
  Words train(const std::string& out, const Words& more = {}) const {
    return Words{"language_model", "train", text, "--out", folder / out} +
           split(
               "--tokens spaces --embedding 6 --hidden 10 --layers 2 --batch-size 5 --seq-len 13 "
               "--epochs 1 --lr 1e-2 --devices cpu --threads 1",
               ' ') +
           more;
  }

  /// Its standard output.
  static std::string succeed(const Words& command) {
    const Outcome outcome = run(command);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.out;
  }

  /// Its standard error.
  static std::string refusal(const Words& command) {
    const Outcome outcome = run(command);
    EXPECT_EQ(outcome.status, 2) << outcome.err;
    return outcome.err;
  }

  TempFolder folder;
  std::filesystem::path text = folder / "text";
};

}  // namespace unet::test
