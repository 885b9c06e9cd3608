#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/dataset.h"

namespace unet {

// What makes two runs the same: checked between ranks at the start, and against a checkpoint.

/// Which options two runs, or two ranks, must share.
enum class Scope : uint8_t {
  kResult,   ///< They decide the result: a resumed run must have them too.
  kRanks,    ///< The ranks must agree on them, but they may change on resuming.
  kProcess,  ///< Each process has its own, as with paths.
};

/// Options by name, as they would be typed; "true" or "false" for a flag, and empty if unset.
using Settings = std::map<std::string, std::string>;

/// Says how the first option that differs does so; `there` is such as "on rank 0". Options that
/// only one side knows are passed over, so that a checkpoint outlives the addition of an option.
std::optional<std::string> first_difference(const Settings& here, const Settings& other,
                                            std::string_view there);

/// A data set by its content, wherever it lies.
struct DataListing {
  /// The checksums of an image and of its mask, by the image's name.
  using Items = std::map<std::string, std::array<uint32_t, 2>>;

  Items train;
  Items valid;
  std::vector<std::string> codes;

  static DataListing of(const data::Dataset& dataset);
};

/// A listing is text, so it cannot tell apart names that are not. Nothing if there are none.
std::optional<uint32_t> checksum_of_odd_names(const data::Dataset& dataset);

std::optional<std::string> first_difference(const DataListing& here, const DataListing& other,
                                            std::string_view there);

}  // namespace unet
