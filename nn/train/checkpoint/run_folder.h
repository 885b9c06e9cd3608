#pragma once

#include <filesystem>

#include "core/immovable.h"
#include "core/notice.h"

namespace unet {

/// The files of one run, and the right to write them.
///
/// That right is a lock which the kernel drops with the process, so a killed run blocks nobody.
class RunFolder : Immovable {
 public:
  /// `asked`, or if that is empty a new name under runs/. It locks a folder that exists, and makes
  /// none. Throws InputError if another run is using it, or if it holds one and `resume` is not
  /// set.
  RunFolder(const std::filesystem::path& asked, bool resume, Notice warn);
  ~RunFolder();

  /// Makes and locks the folder if it was not there, and clears what a killed run left in it.
  /// Models with no checkpoint to go on from are moved aside, so that starting again loses nothing.
  void prepare();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path model() const { return path_ / "model.safetensors"; }
  std::filesystem::path best() const { return path_ / "best.safetensors"; }
  std::filesystem::path checkpoint() const { return path_ / "checkpoint.safetensors"; }
  std::filesystem::path history() const { return path_ / "history.csv"; }
  std::filesystem::path config() const { return path_ / "config.json"; }
  std::filesystem::path valid_list() const { return path_ / "valid.txt"; }
  std::filesystem::path case_scores() const { return path_ / "validation.csv"; }
  std::filesystem::path report() const { return path_ / "report.html"; }
  std::filesystem::path trace() const { return path_ / "trace.json"; }
  std::filesystem::path events() const { return path_ / "events.out.tfevents.0.libunet"; }

 private:
  void lock();
  void unlock() noexcept;
  void require_no_run() const;

  std::filesystem::path path_;
  bool named_by_date_;
  Notice warn_;
  int lock_ = -1;
};

}  // namespace unet
