#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "core/notice.h"
#include "data/cache/store.h"
#include "data/dataset.h"

namespace unet::data {

/// Told, on any one thread at a time, how many of a pass's files are done.
using ScanProgress = std::function<void(int64_t done, int64_t count)>;

/// Decodes every file that the cache does not have, on up to `threads` threads, and fills in the
/// stats, the items' extents and the cache. Throws BadFiles with all that is wrong.
void scan_files(Dataset& dataset, const DataOptions& options, int threads, const Notice& warn,
                const ScanProgress& progress = {});

/// What a scan keeps of a header.
RasterInfo header_of(const Rows& rows);

/// The passes over a set's files, each of which needs what the one before has found for the whole
/// set. Its public methods are for the Targets, which add passes of their own.
class Scanner {
 public:
  /// What is known of one.
  struct File {
    RasterInfo info;
    std::string fault;
    LevelSums sums;

    bool sound() const { return fault.empty() && info.extent.pixels() > 0; }
  };
  using Visit = std::function<void(int64_t index, Item&, File&)>;

  Dataset& dataset() const { return dataset_; }
  const DataOptions& options() const { return options_; }
  const Notice& warn() const { return warn_; }

  File& file(Side side, int64_t index) { return files(side)[index]; }
  bool is_sound_pair(int64_t index) {
    return file(Side::kInput, index).sound() && file(Side::kTarget, index).sound();
  }

  /// Visits the items whose file on that side has no fault yet, and notes what it throws against
  /// that file. A pass that is `shown` tells of its progress.
  void pass(Side side, const Visit& visit, bool shown = false);

  /// Reads the headers of a side that has images, which the later passes then decode.
  void add_images(Side side);
  /// Checks each target's shape against its input's, once both headers have been read.
  void match_targets();

  /// One warning stands for all the items that it is about.
  void warn_of_first(const std::function<bool(int64_t)>& concerns,
                     const std::function<std::string(int64_t)>& text) const;
  /// So far, those of pairing among them.
  std::vector<std::string> faults() const;
  void require_no_faults() const;

 private:
  friend void scan_files(Dataset& dataset, const DataOptions& options, int threads,
                         const Notice& warn, const ScanProgress& progress);

  Scanner(Dataset& dataset, const DataOptions& options, int threads, const Notice& warn,
          const ScanProgress& progress);

  std::vector<File>& files(Side side) { return files_[static_cast<size_t>(side)]; }
  void run();
  /// The first items, which settle the size and the normalisation. Folds must agree on those.
  int64_t measured_items() const;
  void limit_threads();
  void choose_format();
  void choose_framing();
  void require_room_for_tiles();
  void find_scales();
  void decode();
  void choose_normalization();
  void check_cache() const;

  Dataset& dataset_;
  DatasetStats& stats_;
  const DataOptions& options_;
  int threads_;
  const Notice& warn_;
  const ScanProgress& progress_;
  std::array<std::vector<File>, 2> files_;  // By side.
  std::vector<Side> pictures_;              // The sides that have images to read.
};

}  // namespace unet::data
