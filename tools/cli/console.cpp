#include "tools/cli/console.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <mutex>
#include <sstream>
#include <system_error>
#include "core/error.h"
#include "core/format.h"

namespace unet::tools {
namespace {

using Clock = std::chrono::steady_clock;

bool on_terminal() { return isatty(STDERR_FILENO) != 0; }

std::atomic<int> output_error = 0;

void put(std::FILE* file, const std::string& text) {
  const bool done =
      std::fwrite(text.data(), 1, text.size(), file) == text.size() && std::fflush(file) == 0;
  if (!done && file == stdout) output_error = errno;
}

void print_line(std::FILE* file, const std::string& line) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (on_terminal()) put(stderr, "\r\033[K");
  put(file, printable(line) + '\n');
}

}  // namespace

void prepare_console() {
  // Writing to these fails, as it should.
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
  std::signal(SIGXFSZ, SIG_IGN);
}

void require_results_written() {
  put(stdout, "");
  if (output_error == 0 && std::ferror(stdout) == 0) return;
  throw Error("cannot write to standard output: {}",
              std::generic_category().message(output_error != 0 ? output_error.load() : EIO));
}

void print_result(const std::string& line) { print_line(stdout, line); }
void print_note(const std::string& text) { print_line(stderr, text); }
void print_warning(const std::string& text) { print_line(stderr, "warning: " + text); }

void print_error(const std::string& lines) {
  std::istringstream stream(lines);
  for (std::string line; std::getline(stream, line);) print_line(stderr, "error: " + line);
}

void print_progress(const std::string& label, double fraction, const std::string& detail) {
  if (!on_terminal()) {
    static Clock::time_point last = Clock::now();
    if (Clock::now() - last < std::chrono::seconds(30)) return;
    last = Clock::now();
    print_note(fmt::format("{}: {}", label, detail));
    return;
  }
  constexpr size_t kBarWidth = 12;
  const std::string done(std::lround(std::clamp(fraction, 0.0, 1.0) * kBarWidth), '=');
  std::string line = fmt::format("{} [{:<{}}] {}", label, done, kBarWidth, detail);
  // A line that wraps cannot be redrawn.
  if (winsize window{}; ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0) {
    line.resize(std::min<size_t>(line.size(), window.ws_col - 1));
  }
  put(stderr, "\r" + line + "\033[K");
}

std::string format_duration(double seconds) {
  const int64_t whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string format_rate(double per_second) {
  return per_second < 1 ? fmt::format("{:.2g}", per_second) : fmt::format("{:.1f}", per_second);
}

}  // namespace unet::tools
