#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "core/notice.h"
#include "data/dataset.h"

namespace unet::data {

/// Decides which items validate, by the rules in docs/data.md. A stack is still one item.
void split_items(const DataOptions& options, uint64_t seed, Dataset& dataset, const Notice& warn);

/// Puts a fixed validation set back among the training items. A name that those have too gets
/// `valid/` before it.
void pool_parts(Dataset& dataset);

/// Parts the items again: those that `validates` is true of validate.
void part_by(Dataset& dataset, const std::function<bool(const Item&)>& validates);

}  // namespace unet::data
