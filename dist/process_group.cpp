#include "dist/process_group.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "dist/signals.h"

namespace unet::dist {
namespace {

constexpr int kTickMilliseconds = 20;
constexpr double kPulseSeconds = 0.1;
/// A rank's death makes its peers fail too. A failure is held this long, in case a cause turns up.
constexpr double kGraceSeconds = 0.3;

/// A child's wait status, if it ends in time.
std::optional<int> reap(pid_t child, double seconds) {
  for (const Deadline deadline = after(seconds);; usleep(2000)) {
    int status = 0;
    if (waitpid(child, &status, WNOHANG) != 0) return status;
    if (Clock::now() > deadline) return std::nullopt;
  }
}

std::string describe_death(const Peer& peer) {
  const std::optional<int> status = peer.child ? reap(peer.process, 1) : std::nullopt;
  if (!status) return fmt::format("rank {} has died, or its connection is lost", peer.rank);
  if (WIFEXITED(*status))
    return fmt::format("rank {} has exited with status {}", peer.rank, WEXITSTATUS(*status));
  return fmt::format("rank {} was killed by {}{}", peer.rank, signal_name(WTERMSIG(*status)),
                     WTERMSIG(*status) == SIGKILL ? ", perhaps for want of memory" : "");
}

/// Waits a moment for a child that should be ending, and then kills it.
void see_off(const Peer& peer, double seconds) {
  if (!peer.child || reap(peer.process, seconds)) return;
  kill(peer.process, SIGKILL);
  reap(peer.process, 2);
}

}  // namespace

ProcessGroup::ProcessGroup(Meeting meeting, Options options)
    : placement_(std::move(meeting.placement)),
      options_(std::move(options)),
      watchdog_(size(), options_.timeout_seconds) {
  for (Peer& peer : meeting.peers) links_.emplace_back(std::move(peer));
  watcher_ = std::thread([this] { watch(); });
}

ProcessGroup::~ProcessGroup() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  watcher_.join();
  for (const Link& link : links_) see_off(link.peer(), finished_ ? 10 : 0);
}

void ProcessGroup::put(const std::string& key, const std::string& value) {
  const std::lock_guard lock(mutex_);
  board_[key] = value;
  for (Link& link : links_) link.post({Message::kValue, 0, counted(key) + value});
}

std::string ProcessGroup::get(const std::string& key) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return board_.contains(key); });
  return board_.at(key);
}

std::vector<std::string> ProcessGroup::all_gather_bytes(const std::string& mine) {
  count_collective("an agreement between the ranks");
  const auto key = [round = gathers_++](int rank) {
    return fmt::format("gather/{}/{}", round, rank);
  };
  put(key(rank()), mine);
  std::vector<std::string> all(size());
  for (int other = 0; other < size(); ++other) all[other] = get(key(other));

  const std::lock_guard lock(mutex_);
  for (int other = 0; other < size(); ++other) board_.erase(key(other));
  return all;
}

std::string ProcessGroup::own_address() {
  // A rank beside rank 0 may have reached it by loopback, which is no use to those elsewhere.
  const auto loopback = [](const std::string& address) {
    return address.starts_with("127.") || address == "::1";
  };
  std::string mine = "127.0.0.1";
  for (const Link& link : links_) {
    if (loopback(mine)) mine = link.peer().socket.address();
  }
  const std::string roots = broadcast_bytes(mine);
  return loopback(mine) ? roots : mine;
}

void ProcessGroup::count_collective(const char* name) {
  last_begun_ = name;
  ++begun_;
}

void ProcessGroup::expect_queued_collectives() {
  const std::lock_guard lock(mutex_);
  watchdog_.expect_queued_collectives();
}

void ProcessGroup::arm(double seconds, const std::string& cause) {
  const std::lock_guard lock(mutex_);
  alarm_ = {seconds, cause};
}

void ProcessGroup::disarm() {
  const std::lock_guard lock(mutex_);
  alarm_.reset();
}

void ProcessGroup::fail(int status, const std::string& cause) {
  std::unique_lock lock(mutex_);
  note_failure({rank(), status, cause});
  while (true) changed_.wait(lock);
}

void ProcessGroup::finish() {
  barrier();
  std::unique_lock lock(mutex_);
  finished_ = true;
  for (Link& link : links_) link.post({Message::kGoodbye});
  // Nothing follows a goodbye, so after this no connection is closed with bytes unread, which would
  // reset it and could destroy those going the other way.
  changed_.wait(lock, [this] {
    return std::ranges::all_of(links_, [](const Link& link) { return link.said_goodbye; });
  });
}

void ProcessGroup::watch() {
  std::unique_lock lock(mutex_);
  for (Clock::time_point last = Clock::now(); !stopping_;) {
    sleep_until_traffic(lock);
    for (Link& link : links_) {
      for (const Message& message : link.pump()) handle(link, message);
    }
    changed_.notify_all();
    // Time that this process slept through itself, as after Ctrl-Z, is not held against the others.
    check(std::min(seconds_since(std::exchange(last, Clock::now())), 0.25));
  }
}

void ProcessGroup::sleep_until_traffic(std::unique_lock<std::mutex>& lock) {
  std::vector<pollfd> watched;
  for (const Link& link : links_) {
    const short events = link.has_unsent() ? POLLIN | POLLOUT : POLLIN;
    if (link.open()) watched.push_back({link.peer().socket.descriptor(), events});
  }
  lock.unlock();
  poll(watched.data(), watched.size(), kTickMilliseconds);
  lock.lock();
}

void ProcessGroup::handle(Link& link, const Message& message) {
  const int sender = link.peer().rank;
  switch (message.kind) {
    case Message::kPulse: watchdog_.note(sender, message.number, message.text); break;
    case Message::kValue: {
      const std::string_view rest = std::string_view(message.text).substr(sizeof(uint64_t));
      const auto length = decode<uint64_t>(message.text);
      board_[std::string(rest.substr(0, length))] = rest.substr(length);
      for (Link& other : links_) {
        if (&other != &link) other.post(message);
      }
      break;
    }
    case Message::kFailure:
      note_failure({sender, static_cast<int>(message.number), message.text});
      break;
    case Message::kAbort: abort_run(static_cast<int>(message.number), std::nullopt);
    case Message::kGoodbye: link.said_goodbye = true; break;
  }
}

void ProcessGroup::note_failure(const Failure& failure) {
  if (!is_root()) {
    if (!failure_) links_[0].post({Message::kFailure, failure.status, failure.cause});
    failure_ = failure;
  } else if (!failure_ || failure.rank < failure_->rank) {  // Where all fail alike, rank 0 speaks.
    failure_ = failure;
  }
}

void ProcessGroup::check(double seconds) {
  const int64_t begun = watchdog_paused_ ? Watchdog::kUnhurried : begun_.load();
  since_pulse_ += seconds;
  if (since_pulse_ >= kPulseSeconds && !finished_) {
    since_pulse_ = 0;
    for (Link& link : links_) link.post({Message::kPulse, begun, last_begun_.load()});
  }
  for (Link& link : links_) check_link(link, seconds);

  if (const int signal = stop_signal(); signal != 0 && !signals_deferred_ && !failure_) {
    note_failure({rank(), 128 + signal,
                  fmt::format("stopped by {} before any training", signal_name(signal))});
  }
  if (alarm_) alarm_->first -= seconds;
  if (alarm_ && alarm_->first <= 0) note_failure({rank(), 1, alarm_->second});
  if (!is_root()) return;

  if (failure_) {
    if (size() == 1) abort_run(failure_->status, failure_->cause);
    failed_seconds_ += seconds;
    if (failed_seconds_ < kGraceSeconds) return;
    abort_run(failure_->status, fmt::format("rank {}: {}", failure_->rank, failure_->cause));
  }
  watchdog_.note(0, begun, last_begun_.load());
  if (const auto hang = watchdog_.advance(seconds)) abort_run(1, hang);
}

void ProcessGroup::check_link(Link& link, double seconds) {
  if (link.said_goodbye) return;
  const Peer& peer = link.peer();
  const auto if_speaker = [&](const std::string& text) {
    return rank() <= 1 ? std::optional(text) : std::nullopt;
  };
  if (!link.open()) abort_run(1, if_speaker(describe_death(peer)));

  // Early enough for all to be gone by the timeout.
  const double patience = std::max(0.75 * timeout_seconds(), timeout_seconds() - 3);
  link.silent_seconds += seconds;
  if (link.silent_seconds < patience + (rank() > 1 ? 0.2 : 0)) return;
  if (peer.process != 0) {
    // Woken, a stopped rank 0 finds the abort, and can clear up and give its exit status.
    link.post({Message::kAbort, 1});
    kill(peer.process, is_root() ? SIGKILL : SIGCONT);
  }
  abort_run(1, if_speaker(fmt::format("rank {} has stopped answering (--timeout is {:g} s)",
                                      peer.rank, timeout_seconds())));
}

void ProcessGroup::abort_run(int status, const std::optional<std::string>& message) {
  if (message) options_.report(*message);  // First, since a launcher kills all once one has gone.
  for (Link& link : links_) link.post({Message::kAbort, status});
  for (const Link& link : links_) see_off(link.peer(), 1);

  _exit(status);
}

}  // namespace unet::dist
