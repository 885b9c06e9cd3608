#pragma once

#include "core/tensor.h"
#include "kernels/resize_nearest.h"

namespace unet {

// Each gives x itself if there is nothing to change.

/// If x is a shard, `size` is that of the whole images, and `partition` divides them.
Tensor resize_nearest(const Tensor& x, Extent size,
                      const std::shared_ptr<const RowPartition>& partition = {});

Tensor resize_like(const Tensor& x, const Tensor& other);
/// To the other's size, divided and rounded down.
Tensor resize_to_fraction(const Tensor& x, const Tensor& other, int64_t divisor);

/// From some rows of an image to some rows, of that size, of the resized one.
Tensor resize_nearest(const Tensor& x, Extent size, const kernels::NearestRows& rows);

}  // namespace unet
