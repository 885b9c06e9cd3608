// Where a run would go wrong for some class, and its scores would not show it.
#pragma once

#include "core/notice.h"
#include "nn/train/run_config.h"

namespace unet {

/// Two classes whose names differ only in their side, which mirroring would confuse.
std::optional<std::pair<std::string, std::string>> left_and_right(const ClassList& classes);

/// Such as "the classes liver, spleen", or the first few and how many more.
std::string some_classes(std::vector<std::string> names);

// Of a run on images: of sides that flips would swap, and of classes that validation cannot score.
void warn_of_sides(const RunConfig& config, const Notice& warn);
void warn_of_unscored(const RunConfig& config, const data::Dataset& dataset, const Notice& warn);

}  // namespace unet
