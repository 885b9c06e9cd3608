#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace unet::data {

/// The files of one scan.
struct VolumeCase {
  /// `CASE` for CASE_0000.nii.gz, CASE_0001.nii.gz and so on, or for one CASE.nii.gz. In a subfolder
  /// of the folder that was searched, `SUBFOLDER/CASE`.
  std::string name;
  std::vector<std::filesystem::path> images;  ///< In the order of their channels.
  std::filesystem::path mask;                 ///< Empty in prediction.
};

struct FoundCases {
  std::vector<VolumeCase> cases;    ///< In the order of the inputs; a folder's by name.
  std::vector<std::string> faults;  ///< One for each case or input that is left out.
};

/// Groups files, and those in and below folders, into cases for a model of so many channels. Opens
/// only the headers that it must. A missing channel, an input without volumes and two cases of one
/// name are faults.
FoundCases find_cases(std::span<const std::filesystem::path> inputs, int64_t channels);

}  // namespace unet::data
