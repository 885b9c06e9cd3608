// A data set of volumes: find_volume_dataset() on each rank, survey_cases() on one, and then
// plan_experiment() of planner.h.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/notice.h"
#include "core/volume/plans.h"
#include "data/dataset.h"
#include "data/volumes/cases.h"
#include "data/volumes/fingerprint.h"

namespace unet::data {

/// What reading every file shows. One rank finds it out, and sends it to the others.
struct VolumeSurvey {
  std::vector<std::string> channel_names;
  VolumeLabels labels;
  std::optional<uint8_t> white;  ///< The label that 255 in a mask stands for, if any.
  Fingerprint fingerprint;
  std::vector<uint32_t> checksums;    ///< For each case, of all its files.
  std::vector<int64_t> label_voxels;  ///< Over all masks, for each number from 0 to 254.
};

void to_json(nlohmann::json& packed, const VolumeSurvey& survey);
void from_json(const nlohmann::json& packed, VolumeSurvey& survey);

struct VolumeDataset {
  std::string name;
  std::string file_ending;
  std::vector<VolumeCase> cases;      ///< By name.
  std::vector<int64_t> train, valid;  ///< Places in `cases`, rising. A case may be in neither.
  std::vector<std::string> notes;     ///< For the summary: the layout, and how it was split.
  std::vector<std::string> faults;    ///< Of pairing. They wait to be reported with the survey's.
  /// Until survey_cases() has run, it has only the channels and labels that the set's files name.
  VolumeSurvey survey;

  // These may be called from several threads.
  Scan read_scan(int64_t index) const;
  LabelVolume read_mask(int64_t index) const;
};

/// Whether the options name NIfTI or NRRD files, or a dataset.json's TIFF stacks. It reads no
/// volume, and throws nothing. Plain folders of TIFF stacks are volumes only if the user says so.
bool names_volumes(const DataOptions& options);

/// Finds and pairs the cases. Only those of a fixed validation set validate.
VolumeDataset find_volume_cases(const DataOptions& options, const Notice& warn);

/// That, and the split, which is the first of these that applies:
///  1. with `options.folds` or `options.fold`, that fold of splits_final.json, or else of nnU-Net's
///     own folds; fold 0 and five folds for the one that is not given;
///  2. a fixed validation set, or valid.txt;
///  3. with `by_share`, `options.valid_share` of the cases, drawn by the seed;
///  4. fold 0, as in 1.
VolumeDataset find_volume_dataset(const DataOptions& options, bool by_share, uint64_t seed,
                                  const Notice& warn);

/// Reads every case, on up to `threads` threads and fewer if the cases are large. Throws BadFiles
/// with all that is wrong. `progress` is called on any one thread at a time.
VolumeSurvey survey_cases(const VolumeDataset& dataset, const DataOptions& options, int threads,
                          const Notice& warn,
                          const std::function<void(int64_t done, int64_t count)>& progress = {});

}  // namespace unet::data
