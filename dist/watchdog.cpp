#include "dist/watchdog.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace unet::dist {

std::optional<std::string> Watchdog::advance(double seconds) {
  const auto slowest = std::ranges::min_element(ranks_, {}, &Pace::begun);
  const auto fastest = std::ranges::max_element(ranks_, {}, &Pace::begun);
  const bool level = slowest->begun == fastest->begun;
  const bool moved = std::exchange(min_begun_, slowest->begun) != slowest->begun;
  const bool waiting = !moved && slowest->begun != kUnhurried && (queued_ || !level);
  waited_ = waiting ? waited_ + seconds : 0;
  if (waited_ < timeout_) return std::nullopt;

  if (level) {
    return fmt::format("every rank has waited {:g} s (--timeout) for its GPU, after {}; {}",
                       timeout_, slowest->last, kNcclCures);
  }
  return fmt::format("rank {} hangs: it has kept rank {} waiting for {:g} s (--timeout), in {}",
                     slowest - ranks_.begin(), fastest - ranks_.begin(), timeout_, fastest->last);
}

}  // namespace unet::dist
