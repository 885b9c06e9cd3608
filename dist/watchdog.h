#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace unet::dist {

/// Tells a hang from slow work, by how many collectives each rank has begun. A rank that has begun
/// more than another is waiting for it, or soon will be.
class Watchdog {
 public:
  /// In place of a count: the rank is busy with something long, such as a download.
  static constexpr int64_t kUnhurried = -1;

  Watchdog(int ranks, double timeout_seconds) : ranks_(ranks), timeout_(timeout_seconds) {}

  void note(int rank, int64_t begun, const std::string& last) { ranks_[rank] = {begun, last}; }

  /// On GPUs a collective is only queued, so ranks can also hang with equal counts.
  void expect_queued_collectives() { queued_ = true; }

  /// Lets some time pass. Says who hangs, once the slowest rank has kept another waiting too long.
  std::optional<std::string> advance(double seconds);

 private:
  struct Pace {
    int64_t begun = kUnhurried;
    std::string last;
  };

  std::vector<Pace> ranks_;
  double timeout_;
  bool queued_ = false;
  int64_t min_begun_ = kUnhurried;
  double waited_ = 0;
};

/// What to try when NCCL makes no progress.
inline constexpr const char* kNcclCures =
    "try NCCL_P2P_DISABLE=1, and in a container a larger --shm-size; NCCL_DEBUG=INFO tells more";

}  // namespace unet::dist
