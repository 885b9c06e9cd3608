// What the numbers in a set's masks stand for.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/volume/plans.h"
#include "data/volumes/case_survey.h"

namespace unet::data {

/// The largest number that a label or region has, without the ignore label.
int highest_label(const VolumeLabels& labels);

/// Empty if the mask has only numbers that `labels` have.
std::string label_fault(const VolumeLabels& labels, const LabelCounts& counts,
                        const std::filesystem::path& mask);

struct MaskLabels {
  VolumeLabels labels;
  std::optional<uint8_t> white;  ///< The label that 255 stands for, if any mask has it.
};

/// By the rules in docs/volume-data.md. `named` has no classes if the set's files name none, and
/// `ignore` has the words of --ignore.
MaskLabels choose_labels(VolumeLabels named, std::span<const LabelCounts> masks,
                         const std::vector<std::string>& ignore);

/// With the voxels of 255 among those of that label.
LabelCounts with_white_as(std::optional<uint8_t> white, LabelCounts counts);

}  // namespace unet::data
