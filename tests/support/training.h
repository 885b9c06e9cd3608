#pragma once

#include <memory>
#include <vector>

#include "nn/train/rank.h"
#include "tests/support/files.h"
#include "tests/support/target.h"

namespace unet::test {

/// A run of the tiny network on a few generated images.
class TinyRun {
 public:
  explicit TinyRun(Extent size = {40, 48}, int64_t batch_size = 4);

  Setup& setup() { return setup_; }
  const Setup& setup() const { return setup_; }

  /// A rank with its first weights, about to load `steps` batches.
  std::unique_ptr<Rank> start(Context& context, int64_t steps) const;

  /// Takes steps at a constant rate, and returns their statuses.
  static std::vector<kernels::StepStatus> train(Rank& rank, int64_t steps);

  static constexpr kernels::AdamSettings kSettings{.rate = {3e-4, 3e-4, 3e-4}};

 private:
  TempFolder folder_;
  Setup setup_;
};

}  // namespace unet::test
