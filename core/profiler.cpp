#include "core/profiler.h"

#include <utility>

#include "core/span.h"

namespace unet {

Timestamp::Timestamp(Stream& stream)
    : driver_(stream.device().driver()), event_(driver_.record_time(stream.native())) {}

Timestamp::~Timestamp() { driver_.destroy_event(event_); }

double Timestamp::seconds_since(const Timestamp& earlier) const {
  if (event_ != nullptr) return driver_.seconds_between(earlier.event_, event_);
  return std::chrono::duration<double>(host_time_ - earlier.host_time_).count();
}

Span::Span(Stream& stream, std::string_view name, std::string_view suffix)
    : device_(stream.device()) {
  if (Profiler* profiler = device_.profiler()) profiler->open(std::string(name).append(suffix));
  device_.driver().begin_range(name, suffix);
}

Span::~Span() {
  device_.driver().end_range();
  if (Profiler* profiler = device_.profiler()) profiler->close();
}

void Profiler::record(std::string_view name, const std::function<void()>& work) {
  Profiler* const outer = std::exchange(device_.profiler_, this);
  try {
    const Span span(device_.stream(), name);
    work();
  } catch (...) {
    device_.profiler_ = outer;
    throw;
  }
  device_.profiler_ = outer;
}

void Profiler::open(std::string name) {
  TimedSpan span{.name = std::move(name), .work = device_.work()};
  if (!open_.empty()) span.parent = open_.back();
  entries_.emplace_back(std::move(span), device_.stream());
  open_.push_back(entries_.size() - 1);
}

void Profiler::close() noexcept {
  Entry& entry = entries_[open_.back()];
  open_.pop_back();
  entry.span.work = device_.work() - entry.span.work;
  try {
    entry.end.emplace(device_.stream());
  } catch (const std::exception&) {
    // Reported by the next call to the device, which has failed.
  }
}

std::vector<TimedSpan> Profiler::spans() const {
  std::vector<TimedSpan> spans;
  spans.reserve(entries_.size());
  for (const Entry& entry : entries_) {
    TimedSpan& span = spans.emplace_back(entry.span);
    span.start = entry.start.seconds_since(entries_.front().start);
    // From the same origin, or rounding could make it outlast its parent.
    if (entry.end) span.seconds = entry.end->seconds_since(entries_.front().start) - span.start;
  }
  return spans;
}

}  // namespace unet
