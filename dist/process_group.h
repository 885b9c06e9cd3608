#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "core/immovable.h"
#include "dist/link.h"
#include "dist/watchdog.h"

namespace unet::dist {

/// The processes of a run, as seen from one of them. It carries their small agreements, and makes
/// sure that they end together.
///
/// Every rank has a connection to rank 0, and a thread that watches it. When a rank fails, dies,
/// stops or hangs, rank 0 says so once and all exit; if rank 0 is the one, rank 1 says it. They
/// exit from that thread without unwinding, since the main thread may be inside NCCL for good. That
/// is also why no wait here or in a communicator needs a deadline of its own.
class ProcessGroup : Immovable {
 public:
  struct Options {
    double timeout_seconds = 600;
    /// Shows the one message of a failed run.
    std::function<void(const std::string&)> report;
  };

  /// A default Meeting makes a group of one. It starts with its watchdog paused, and a stop signal
  /// ends it at once.
  ProcessGroup(Meeting meeting, Options options);
  ~ProcessGroup();

  const Placement& placement() const { return placement_; }
  int rank() const { return placement_.rank; }
  int size() const { return placement_.size; }
  /// How many there have been, which is the same on all ranks.
  int64_t gathers() const { return gathers_; }
  bool is_root() const { return rank() == 0; }
  double timeout_seconds() const { return options_.timeout_seconds; }

  // Collectives on the host. Work that is queued on a GPU must be waited for first. Values travel
  // through dist/collectives.h; these carry it, and the communicators' handshakes.
  std::vector<std::string> all_gather_bytes(const std::string& mine);
  std::string broadcast_bytes(const std::string& roots) {
    return all_gather_bytes(is_root() ? roots : "")[0];
  }
  void barrier() { all_gather_bytes(""); }

  /// A board that all ranks see. get() waits for the key.
  void put(const std::string& key, const std::string& value);
  std::string get(const std::string& key);

  /// An address at which the other ranks can reach this one: loopback on one machine. Collective.
  std::string own_address();

  /// Communicators tell the watchdog of each collective that they begin.
  void count_collective(const char* name);
  void expect_queued_collectives();

  /// While any rank has it paused, no wait counts as a hang. The rank must still be alive.
  void pause_watchdog(bool paused) { watchdog_paused_ = paused; }
  /// Fails with `cause` unless disarm() comes within so many seconds, paused or not.
  void arm(double seconds, const std::string& cause);
  void disarm();

  /// From here on, the caller looks after stop signals.
  void defer_signals() { signals_deferred_ = true; }

  /// Ends every process of the run, this one too, with that exit status.
  [[noreturn]] void fail(int status, const std::string& cause);

  /// The clean end, once no communicator is left. Collective.
  void finish();

 private:
  struct Failure {
    int rank;
    int status;
    std::string cause;
  };

  // All of these run under the mutex.
  void watch();
  void sleep_until_traffic(std::unique_lock<std::mutex>& lock);
  void handle(Link& link, const Message& message);
  void check(double seconds);
  void check_link(Link& link, double seconds);
  void note_failure(const Failure& failure);
  [[noreturn]] void abort_run(int status, const std::optional<std::string>& message);

  Placement placement_;
  Options options_;
  std::atomic<bool> watchdog_paused_ = true;
  std::atomic<bool> signals_deferred_ = false;
  std::atomic<int64_t> begun_ = 0;
  std::atomic<const char*> last_begun_ = "the start";
  int64_t gathers_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Link> links_;
  std::map<std::string, std::string> board_;
  Watchdog watchdog_;
  std::optional<Failure> failure_;
  double failed_seconds_ = 0;
  std::optional<std::pair<double, std::string>> alarm_;
  double since_pulse_ = 0;
  bool finished_ = false;
  bool stopping_ = false;
  std::thread watcher_;
};

}  // namespace unet::dist
