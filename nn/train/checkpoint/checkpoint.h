#pragma once

#include <filesystem>

#include "nn/optim/stepper.h"
#include "nn/train/checkpoint/run_record.h"
#include "nn/weights/model_file.h"

namespace unet {

/// The latest version of docs/formats.md. Every earlier one is still read.
inline constexpr int kCheckpointFormat = 3;

/// Writes the checkpoints of one run. Their tensors have no padding and nothing in them depends on
/// the ranks, so any device can go on.
class CheckpointWriter {
 public:
  /// It keeps the record as text, but for its state, and refers to the others.
  CheckpointWriter(const Stepper& stepper, const ModelInfo& info, const RunRecord& record);

  void write(const std::filesystem::path& path, const RunState& state,
             const ReadStored& weights = read_from_device,
             const ReadStored& optimizer = read_from_device) const;
  /// Of that file, but for its seal.
  int64_t size(const RunState& state) const;

 private:
  std::pair<std::vector<TensorSource>, Metadata> contents(const RunState& state,
                                                          const ReadStored& weights,
                                                          const ReadStored& optimizer) const;

  const Stepper& stepper_;
  const ModelInfo& info_;
  std::string lasting_;
};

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
