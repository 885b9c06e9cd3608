#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "core/image/framing.h"
#include "data/image/drawn_mask.h"
#include "data/image/raster.h"
#include "data/scan/patches.h"

namespace unet::data {

/// What one mask holds, in terms that suit whichever reading the set turns out to have.
struct MaskHistogram {
  struct Use {
    MaskPixel pixel;
    int64_t pixels = 0;
    bool fills_square = false;  ///< Of 8×8, somewhere.
    bool survives = false;      ///< The network gets to see some of it.
    /// For tiles: some of its pixels, evenly spread, as y · width + x in the image.
    std::vector<int64_t> places;
    PatchCounts patches;
    int64_t pieces = 0;  ///< Its patches at the network's size.
  };

  std::vector<Use> colours;
  std::vector<Use> alphas;
  bool rgb = false;
  bool palette = false;
  bool lossy = false;
  Overlap overlap;

  std::string serialize() const;
  static MaskHistogram parse(const std::string& bytes);
};

/// Passes a mask's rows on, and fills in `histogram` with the last. Reading throws InputError, with
/// `path`, as soon as the mask has far too many values. If its pixels are `class_bits`, each counts
/// for all its classes, numbered from 1.
Rows with_histogram(Rows mask, const std::filesystem::path& path, Extent image,
                    const Framing& framing, MaskHistogram& histogram, bool class_bits = false);

}  // namespace unet::data
