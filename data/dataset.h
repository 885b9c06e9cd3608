#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/image/framing.h"
#include "core/image/image_format.h"
#include "core/image/label_options.h"
#include "core/image/normalization.h"
#include "core/image/task.h"
#include "core/notice.h"
#include "data/cache/cache.h"
#include "data/item.h"
#include "data/scan/classes.h"

namespace unet::data {

/// What a data set takes over from the model that a run fine-tunes.
struct EarlierRun {
  std::vector<uint32_t> trained;  ///< See Dataset::image_checksum(); in rising order.
  std::function<bool(const Item&)> validated;
  /// The model is the checkpoint that the run resumes from, so the split stays as it is.
  bool is_this_run = false;
  bool was_pooled = false;

  // Only from a run's folder.
  ClassList classes;
  std::optional<std::pair<ImageFormat, Normalization>> scaling;
};

struct DataOptions {
  std::filesystem::path root;  ///< Or the two folders that follow.
  std::filesystem::path images, targets;
  std::filesystem::path valid_images, valid_targets;
  double valid_share = 0.2;  ///< Used if there is no fixed validation set.
  bool reads_valid_list = true;
  int64_t folds = 0;  ///< If there are any, all items are dealt out over them.
  int64_t fold = -1;  ///< The one that validates.
  std::string group;  ///< A regular expression. Names with the same first match stay together.
  EarlierRun earlier;
  std::filesystem::path codes;
  std::vector<std::string> ignore;
  int64_t bands = 0;  ///< 0: auto.
  /// Absent: the median training image's, shrunk to about 512² pixels.
  std::optional<Extent> size;
  /// Absent: kSquish, but kTile for images to be restored if any exceeds the size.
  std::optional<ResizeMode> resize;
  Cache::Options cache;
  TaskKind task = TaskKind::kSegment;
  int64_t scale = 0;  ///< 0: from the pairs.
  SetOf<Degradation> degradations;
  LabelOptions labels;
  /// A trained model's, the background among them. They take the place of any codes.
  std::vector<std::string> model_classes;

  /// Beside DATA alone, `targets` is the name of the masks' folder, or a file of shapes.
  DataOptions with_mask_folder() const;
  const std::filesystem::path& folder() const { return images.empty() ? root : images; }
  /// Empty if the data set's folder has no file of that name.
  std::filesystem::path file_in_root(const char* name) const;
};

/// A pixel of a training image.
struct Place {
  int64_t item = 0;
  int64_t pixel = 0;  ///< y · width + x.
};

/// What reading every file shows. One rank finds it out, and tells the others.
struct DatasetStats {
  Framing framing;  ///< Of the inputs. All windows are given in their pixels.
  int64_t scale =
      1;  ///< The network gets them enlarged so many times, to the size of their targets.
  ImageFormat format;
  Normalization normalization;
  Labelling labelling;
  std::vector<int64_t> class_pixels;  ///< Over both parts. In classification, these are images.
  std::vector<int64_t> train_pixels;
  std::vector<std::vector<Place>> places;  ///< For tiles: some of each class's pixels.
  int64_t labelled_pixels = 0;             ///< Those that a drawn mask gives some class.
  int64_t overlapped_pixels = 0;           ///< Those that it gives several.
  int64_t pixels = 0;                      ///< What the classes' are shares of.
  bool scores_validation = true;  ///< False if every pixel of the validation set is ignored.

  Extent network_size() const { return framing.size * scale; }
};

struct Dataset {
  TaskKind task = TaskKind::kSegment;
  bool makes_inputs = false;  ///< Of the targets, by the scale and these.
  SetOf<Degradation> degradations;
  std::vector<Item> train;
  std::vector<Item> valid;
  bool has_valid_folder = false;
  bool is_pooled = false;  ///< It had one, but its items have been split anew.
  /// Of pairing. They wait to be reported with those of decoding.
  std::vector<std::string> faults;
  Codes codes;
  bool all_drawn = false;          ///< Every mask is drawn, and so has the classes' numbers.
  bool pages_are_bands = false;    ///< See ImageFormat.
  std::vector<std::string> notes;  ///< For the summary: how the labels were found.
  std::shared_ptr<Cache> cache;
  DatasetStats stats;

  /// It tells whether an image has been met before, under any name.
  uint32_t image_checksum(const Item& item) const {
    return (makes_inputs ? item.target : item.image).checksum;
  }

  // Items are numbered through both parts, training ones first.
  int64_t size() const { return std::ssize(train) + std::ssize(valid); }
  const Item& item(int64_t index) const {
    return index < std::ssize(train) ? train[index] : valid[index - std::ssize(train)];
  }
  Item& item(int64_t index) {
    return index < std::ssize(train) ? train[index] : valid[index - std::ssize(train)];
  }
};

/// Finds, pairs and splits the files. A stack of slices is still one item.
Dataset find_items(const DataOptions& options, uint64_t seed, const Notice& warn);

/// That, with the cache, the files' checksums and an item for each slice: all that each rank does
/// for itself.
Dataset find_dataset(const DataOptions& options, uint64_t seed, int threads, const Notice& warn);

}  // namespace unet::data
