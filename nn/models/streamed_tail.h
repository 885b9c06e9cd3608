#pragma once

#include <vector>
#include "nn/models/traits.h"
#include "nn/ops/rows.h"

namespace unet {

/// Divides a batch's `rows` into strips of at most `max` rows, or into runs of whole images that
/// have no more together. Strips start on even rows, as the half-size map's do. There is always
/// one.
std::vector<Strip> strips_of(int64_t images, Interval rows, int64_t max);

/// A network's body, run on a batch, and its tail, to be run on a strip of that at a time. Each
/// strip is widened by the rows that its output depends on, so it gets exactly its share of the
/// whole.
class StreamedTail {
 public:
  StreamedTail(const Streamable& network, const Tensor& images, int64_t strip_rows);

  const std::vector<Strip>& strips() const { return strips_; }
  /// The output for one of them. The first changes the state that a step changes once.
  Tensor operator()(size_t index) const;

  /// The output for all, for a loss that needs it whole. Its backward pass runs each strip again.
  Tensor whole() const;

 private:
  StreamedTail(const Streamable& network, const Tensor& images, int64_t strip_rows,
               const Tensor& features);

  /// The rows of the images, and of the body's map, that these rows of the output depend on.
  Interval image_rows(Interval output) const;
  Interval feature_rows(Interval output) const;

  const Streamable& network_;
  Tensor like_;  // The images.
  kernels::NearestRows resize_;
  WithHalo images_, features_;
  std::vector<Strip> strips_;
};

}  // namespace unet
