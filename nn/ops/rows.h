#pragma once

#include <functional>
#include "core/tensor.h"

namespace unet {

/// Some rows of some images of a batch. Rows are counted in the whole images.
struct Strip {
  Interval images;
  Interval rows;
};

/// A tensor, with those rows of other ranks' shards that this rank needs beside it.
class WithHalo {
 public:
  /// The rows that a rank needs. Every rank must give the same answers.
  using Needs = std::function<Interval(int rank)>;

  explicit WithHalo(Tensor x) : own_(std::move(x)) {}
  /// If x is a shard and some rank needs rows of another's, it makes one exchange, and the backward
  /// pass one more, which adds the halo's gradient to its owner's.
  WithHalo(Tensor x, const Needs& needs);

  /// A tensor with no shards: a copy, unless the strip is just what this rank holds.
  Tensor cut(const Strip& strip) const;
  Tensor cut(Interval rows) const { return cut({{0, own_.shape().n}, rows}); }

 private:
  Tensor own_;
  Tensor halo_;  // The rows above, and then those below.
  Interval above_, below_;
};

/// Writes `patch` over the rows of y from its own row `top` on, in place.
Tensor overwrite_rows(const Tensor& y, int64_t top, const Tensor& patch);

/// The strip's own memory in x, with no gradient. It must have one image, or all of x's rows.
Tensor view_of(const Tensor& x, const Strip& strip);

}  // namespace unet
