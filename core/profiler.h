#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/device.h"
#include "core/immovable.h"

namespace unet {

/// The moment at which a device finishes the work that a stream has been given so far.
class Timestamp : Immovable {
 public:
  explicit Timestamp(Stream& stream);
  ~Timestamp();

  /// Waits for the device.
  double seconds_since(const Timestamp& earlier) const;

 private:
  Driver& driver_;
  void* event_;
  std::chrono::steady_clock::time_point host_time_ = std::chrono::steady_clock::now();
};

/// What became of one Span, with those inside it.
struct TimedSpan {
  std::string name;
  std::optional<size_t> parent;  ///< Its place in the list.
  double start = 0;              ///< In seconds from the first span's.
  double seconds = 0;
  Work work;
};

/// Times the spans on a device's compute stream, by the device's own clock and without waiting.
class Profiler : Immovable {
 public:
  explicit Profiler(Device& device) : device_(device) {}

  /// Does `work` in a span of that name. It may be called again and again.
  void record(std::string_view name, const std::function<void()>& work);

  /// In the order of their starts. Waits for the device.
  std::vector<TimedSpan> spans() const;

 private:
  friend class Span;

  struct Entry {
    Entry(TimedSpan span, Stream& stream) : span(std::move(span)), start(stream) {}
    TimedSpan span;
    Timestamp start;
    std::optional<Timestamp> end;
  };

  void open(std::string name);
  void close() noexcept;

  Device& device_;
  std::deque<Entry> entries_;
  std::vector<size_t> open_;
};

}  // namespace unet
