#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/tensor.h"

namespace unet {

namespace dist {
class ProcessGroup;
}  // namespace dist

/// As unet_train's options of the same names.
struct RankOptions {
  std::string devices = "auto";
  std::string precision = "auto";
  bool sync_batch_norm = false;
  int threads = 0;  ///< 0: this rank's share of the CPUs.
  double timeout_seconds = 600;
  int port = 0;
};

/// One process of a run, with its device.
class Rank : Immovable {
 public:
  Rank(dist::ProcessGroup& group, Context& context) : group_(group), context_(context) {}

  Context& context() const { return context_; }
  int index() const { return context_.communicator().rank(); }
  int world_size() const { return context_.communicator().size(); }
  bool is_root() const { return index() == 0; }

  /// This rank's run of so many items, such as a batch's samples. It may be empty.
  Interval shard(int64_t count) const { return Interval{0, count}.part(index(), world_size()); }

  /// Rank 0 prints a line to standard error.
  void log(const std::string& line) const;

  // The rest are collectives: every rank makes the same calls, in the same order.

  /// Sums an fp32, bf16, fp64 or I64 tensor over the ranks, in place. It is queued like an op; all
  /// those below wait for the device.
  void all_reduce(const Tensor& tensor) const;
  double all_reduce(double mine) const;
  /// Rank 0's bytes.
  std::string broadcast(const std::string& bytes) const;
  /// Every rank's values, end to end.
  std::vector<float> all_gather(const std::vector<float>& mine) const;
  void barrier() const;

  /// Runs `work` on rank 0. The others wait, with no timeout.
  void on_root(const std::function<void()>& work) const;

  /// Whether any rank has had SIGINT, SIGTERM or SIGUSR1. Until the first call, those end the run
  /// at once. It is meant for every step: so that a GPU's queue stays full, only every 16th call
  /// looks.
  bool stop_requested();
  /// The signal that stop_requested() has found, or 0.
  int stop_signal() const { return stop_signal_; }

 private:
  std::vector<std::string> gather_bytes(const std::string& mine) const;

  dist::ProcessGroup& group_;
  Context& context_;
  int64_t stop_queries_ = 0;
  int stop_signal_ = 0;
};

/// The whole of a `main`. Runs `body` as one of the ranks that a launcher has started, or else on
/// each of the devices: it then starts the program again with the same arguments, so that must come
/// here again. If any rank throws, all end, and the cause is printed once. The result is the exit
/// status: 0, 2 for an InputError, 1 for another failure, or 128 + the signal of a requested stop.
int run_ranks(int argc, char** argv, const RankOptions& options,
              const std::function<void(Rank&)>& body);

}  // namespace unet
