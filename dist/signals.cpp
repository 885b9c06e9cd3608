#include "dist/signals.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <cstring>
#include <ctime>

namespace unet::dist {
namespace {

constexpr std::array kStopSignals{SIGINT, SIGTERM, SIGUSR1};

// A handler can reach nothing but globals.
std::atomic<int> first_signal = 0;
std::atomic<time_t> first_second = 0;

void on_signal(int signal) {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  if (int none = 0; first_signal.compare_exchange_strong(none, signal)) {
    first_second = now.tv_sec;
  } else if (signal == SIGINT && first_second != 0 && now.tv_sec - first_second > 1) {
    _exit(128 + SIGINT);  // Sooner, it would be a launcher passing on the first.
  }
}

}  // namespace

sigset_t stop_signals() {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : kStopSignals) sigaddset(&set, signal);
  return set;
}

void catch_stop_signals() {
  struct sigaction action {};
  action.sa_handler = on_signal;
  action.sa_mask = stop_signals();
  action.sa_flags = SA_RESTART;
  for (const int signal : kStopSignals) sigaction(signal, &action, nullptr);
  pthread_sigmask(SIG_UNBLOCK, &action.sa_mask, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

int stop_signal() { return first_signal; }

std::string signal_name(int signal) {
  const char* name = sigabbrev_np(signal);
  return name != nullptr ? std::string("SIG") + name : "signal " + std::to_string(signal);
}

}  // namespace unet::dist
