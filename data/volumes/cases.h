#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace unet::data {

/// For messages.
inline constexpr const char* kVolumeFormats = ".nii, .nii.gz, .nrrd, .nhdr or TIFF stacks";

/// The files of one scan.
struct VolumeCase {
  /// `CASE` for CASE_0000.nii.gz, CASE_0001.nii.gz and so on, or for one CASE.nii.gz. In a
  /// subfolder of the folder that was searched, `SUBFOLDER/CASE`.
  std::string name;
  std::vector<std::filesystem::path> images;  ///< In the order of their channels.
  std::filesystem::path mask;                 ///< Empty in prediction, or if all is background.
};

/// The name of a file that holds one channel, such as `CASE_0001`.
struct ChannelName {
  std::string case_name;
  int64_t channel = 0;

  /// Absent unless the stem ends in an underscore and exactly four digits.
  static std::optional<ChannelName> of(const std::string& stem);
  std::string stem() const;
};

/// The volume files in a folder and below it, as paths from there, in byte order.
std::vector<std::filesystem::path> list_volumes(const std::filesystem::path& folder);

/// Of all its files' bytes, and of a spacing that lies beside them. What cannot be read adds
/// nothing.
uint32_t checksum_of(const VolumeCase& one);

struct FoundCases {
  std::vector<VolumeCase> cases;    ///< In the order of the inputs; a folder's by name.
  std::vector<std::string> faults;  ///< One for each case or input that is left out.
};

/// Groups files, and those in and below folders, into cases for a model of so many channels. Opens
/// only the headers that it must. A missing channel, an input without volumes and two cases of one
/// name are faults.
FoundCases find_cases(std::span<const std::filesystem::path> inputs, int64_t channels);

}  // namespace unet::data
