#pragma once

#include "core/image/image_format.h"
#include "data/scan/sample_histogram.h"

namespace unet::data {

/// The samples of a set's files that have over 8 bits.
struct WideSamples {
  SampleHistogram sixteen;
  SampleHistogram floats;  ///< Signed and longer integers too.
  bool floats_are_int16 = true;

  void add(const RasterInfo& file, const SampleHistogram& histogram);
};

/// Sets the format's fills and scales, by the rules in docs/data.md.
void choose_scales(WideSamples samples, ImageFormat& format);

/// Whether one of a file's samples, other than a fill, lies beyond the scale.
bool is_clipped(const RasterInfo& file, const SampleHistogram& histogram,
                const ImageFormat& format);

}  // namespace unet::data
