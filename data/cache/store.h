#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "core/image/framing.h"
#include "core/image/image_format.h"
#include "data/cache/cache.h"
#include "data/dataset.h"
#include "data/image/canvas.h"
#include "data/image/levels.h"
#include "data/item.h"
#include "data/scan/mask_histogram.h"
#include "data/scan/sample_histogram.h"

namespace unet::data {

/// Of one image's levels, from 0 to 1, for each band.
struct LevelSums {
  std::vector<double> sums;
  std::vector<double> squares;
  bool translucent = false;  ///< Its alpha, which is dropped, varies.
};

/// Gives parts of items' canvases, and what a scan wants to know of their files.
///
/// Whichever is asked for first decodes the file, and leaves both in the cache. With no room there,
/// the file is decoded each time, to the same result. A run never gets other content than it began
/// with. Any thread may call; faults of files are thrown as InputErrors.
class ItemStore {
 public:
  explicit ItemStore(const Dataset& dataset)
      : cache_(*dataset.cache),
        fits_images_(output_of(dataset.task).is_image()),
        format_(dataset.stats.format),
        framing_(dataset.stats.framing),
        scale_(dataset.stats.scale),
        drawn_classes_(dataset.all_drawn && output_of(dataset.task).is_multilabel()
                           ? std::ssize(dataset.codes.names) - 1
                           : 0),
        boundary_(output_of(dataset.task).has_boundary() ? std::ssize(dataset.codes.names) - 1
                                                         : 0) {}

  Canvas canvas(const Item& item, Side side) const {
    return Canvas(item.extent, framing_).enlarged(scale_of(side));
  }

  /// It does not depend on the format's scales.
  SampleHistogram scan_samples(const Item& item, Side side);
  /// It has no sums for three bands, which have ImageNet's statistics.
  LevelSums scan_image(const Item& item, Side side);
  MaskHistogram scan_mask(const Item& item);

  Raster read_levels(const Item& item, Side side, const Rect& part);
  /// As its file has it, or as it is drawn: with class bits, if all are drawn and classes overlap.
  Raster read_mask(const Item& item, const Rect& part);

 private:
  /// How an entry is made.
  struct EntrySpec {
    const ItemFile& file;
    std::string key;  ///< Empty if it is not worth keeping.
    std::function<Rows()> open;
    std::function<std::string()> notes;  ///< Once all rows have been read.
  };
  /// Either a part, or else the notes.
  struct Obtained {
    Raster part;
    std::string notes;
  };

  std::string key(const Item& item, const ItemFile& file, const std::string& what) const;
  std::string canvas_key(const Item& item, Side side) const;
  int64_t scale_of(Side side) const { return side == Side::kTarget ? scale_ : 1; }
  Obtained obtain(const EntrySpec& spec, const Rect& part);
  Obtained obtain_levels(const Item& item, Side side, const Rect& part);
  Rows open_target(const Item& item, Overlap& overlap) const;
  Obtained obtain_mask(const Item& item, const Rect& part);

  Cache& cache_;
  bool fits_images_;  // To sizes that are exactly the scale apart.
  ImageFormat format_;
  Framing framing_;
  int64_t scale_;
  int64_t drawn_classes_;                // 0 unless masks are drawn as class bits.
  int64_t boundary_;                     // The class of the objects' rims; 0 if they have none.
  std::array<std::mutex, 1024> making_;  // By key, so that two threads do not decode one file.
};

}  // namespace unet::data
