#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "data/discover/class_table.h"
#include "data/image/mask.h"
#include "data/item.h"

namespace unet::data {

/// Some neighbouring pixels of a row.
struct Run {
  int64_t first = 0;
  int64_t end = 0;
  uint8_t label = 0;
  uint32_t object = 0;  ///< It tells objects of one class apart, and is below 2^24.
};

/// Adds a row's runs, those on top last. It is called for every row, from the top.
using RunRows = std::function<void(int64_t y, std::vector<Run>& runs)>;

/// A mask that no one file holds, since it is drawn from shapes or from a file for each class. As
/// it stands here, it is all background.
class DrawnMask : Immovable {
 public:
  /// The table may be numbered later, but before any of these methods is called.
  explicit DrawnMask(std::shared_ptr<const ClassTable> classes) : classes_(std::move(classes)) {}
  virtual ~DrawnMask() = default;

  const ClassTable& classes() const { return *classes_; }

  /// Of all that decides its pixels. From then on, files that change are refused.
  virtual uint32_t take_checksum() { return classes_->background(); }
  /// The size of the image that it was made on. Empty if that is not known.
  virtual Extent made_on() const { return {}; }
  virtual bool has_shapes() const { return false; }

  /// Over the image at `path`, at that image's size. It must outlive the result.
  virtual RunRows open(const std::filesystem::path& /*path*/, const RasterInfo& /*image*/) const {
    return [](int64_t /*y*/, std::vector<Run>& /*runs*/) {};
  }

 private:
  std::shared_ptr<const ClassTable> classes_;
};

/// Of a drawn mask's pixels, as far as they have been read.
struct Overlap {
  int64_t labelled = 0;    ///< Those that have a class other than the background.
  int64_t overlapped = 0;  ///< Those that have several.
};

/// An item's drawn mask, with the classes' numbers. Each row is drawn as it is asked for.
Rows draw_labels(const Item& item, Overlap* overlap = nullptr);

/// The same with the objects: a pixel is four bytes, which make object · 256 + label.
Rows draw_objects(const Item& item);

// Where classes overlap, a pixel is its label and then its class bits: see core/image/labels.h.
// `classes` does not count the background.

constexpr int64_t class_bytes(int64_t classes) { return ceil_div(classes, kPackSize); }

Rows draw_class_bits(const Item& item, int64_t classes);
/// From labels in which the background is 0.
Rows to_class_bits(Rows labels, int64_t classes);

/// An item's labels, or with `multilabel` its labels and class bits, at its mask's own size.
Rows open_truth(const Item& item, const Labelling& labelling, bool multilabel);

}  // namespace unet::data
