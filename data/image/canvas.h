#pragma once

#include <cstdint>
#include <vector>

#include "core/image/framing.h"
#include "data/image/raster.h"

namespace unet::data {

/// An image as it is kept for the network, to take windows from.
///
/// That is the image itself, unless a window has at least four times the network's pixels. Then it
/// is all that a window can show, mirrored parts included, reduced so that a window has the
/// network's size. The pixels are laid so that the central window is the direct resize, to within a
/// level.
class Canvas {
 public:
  /// One direction of it. Its pixels are numbered from the first of the central window.
  struct Axis {
    int64_t image;  ///< The image's length.
    int64_t start;  ///< The central window, in the image's pixels.
    int64_t length;
    int64_t size;    ///< The network's length.
    int64_t before;  ///< The reduced pixels on either side of that window.
    int64_t after;

    static Axis of(int64_t image, int64_t start, int64_t length, int64_t size);
    int64_t reduced_length() const { return before + size + after; }
    /// The image's pixel under the centre of each reduced one.
    std::vector<int64_t> centres() const;
  };

  Canvas(Extent image, const Framing& framing);

  /// The same of an image and a network that are both `scale` times as large, so that a window of
  /// this, times that, shows the same. It is for fitting levels and for its extent.
  Canvas enlarged(int64_t scale) const;

  bool reduced() const { return reduced_; }
  Extent extent() const;
  const Axis& rows() const { return rows_; }
  const Axis& columns() const { return columns_; }

  // In the canvas's pixels. See Framing::window().
  Rect centre() const;
  Rect window(double down, double across) const;

  Rows fit_levels(Rows levels) const;
  /// By the nearest pixel. The mask may have another size than the image.
  Rows fit_mask(Rows mask) const;

 private:
  Extent image_;
  Framing framing_;
  bool reduced_;
  Axis rows_;
  Axis columns_;
};

/// By the nearest pixel.
Rows scaled(Rows source, Extent extent);

}  // namespace unet::data
