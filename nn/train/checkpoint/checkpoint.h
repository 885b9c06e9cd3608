#pragma once

#include <filesystem>

#include "nn/optim/stepper.h"
#include "nn/train/checkpoint/run_record.h"
#include "nn/weights/model_file.h"

namespace unet {

/// The version of docs/formats.md that checkpoints are written in. Every earlier one is still read.
inline constexpr int kCheckpointFormat = 2;

/// Its tensors have no padding and nothing in them depends on the ranks, so any device can go on.
void save_checkpoint(const std::filesystem::path& path, const Stepper& stepper,
                     const ModelInfo& info, const RunRecord& record);

class Checkpoint {
 public:
  /// Reads the whole file. Throws InputError, with its name, if it is truncated or altered.
  explicit Checkpoint(const std::filesystem::path& path);

  std::string name() const { return file_.name(); }
  const RunRecord& record() const { return record_; }

  /// The weights and the optimiser. The stepper's phase must have begun.
  void restore(const Network& network, const Stepper& stepper) const;

 private:
  SafetensorsReader file_;
  RunRecord record_;
};

}  // namespace unet
