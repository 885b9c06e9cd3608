#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include "core/named.h"

namespace unet {

/// What the backward pass can compute again, so that the forward pass need not keep it.
enum class Recomputed : uint8_t {
  kEncoder,   ///< A stage at a time.
  kJoins,     ///< From a decoder level's upsampling to its join with the skip.
  kDecoder,   ///< A level at a time.
  kFeatures,  ///< The feature loss's network, a stage at a time.
};
template <>
inline constexpr std::array kNames<Recomputed>{"encoder", "joins", "decoder", "features"};

/// Planners go no lower: a strip's overlap would be over half of its own rows.
inline constexpr int64_t kMinStripRows = 8;

/// How a step trades work for memory. Only micro-batches change its result by more than rounding.
struct MemoryStrategy {
  /// The rows that a U-Net's tail takes at a time, from one image or from several whole ones. 0: it
  /// takes all at once.
  int64_t strip_rows = 0;
  SetOf<Recomputed> recomputed;
  int64_t micro_batches = 1;  ///< Of a full batch, on each rank.

  bool operator==(const MemoryStrategy&) const = default;
};

/// What the user has settled. The planner chooses the rest.
struct StrategyRequest {
  std::optional<int64_t> strip_rows;
  std::optional<SetOf<Recomputed>> recomputed;
  std::optional<int64_t> micro_batches;

  MemoryStrategy applied_to(MemoryStrategy strategy) const {
    return {strip_rows.value_or(strategy.strip_rows), recomputed.value_or(strategy.recomputed),
            micro_batches.value_or(strategy.micro_batches)};
  }
};

}  // namespace unet
