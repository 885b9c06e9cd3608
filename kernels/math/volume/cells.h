// A site's n counts slices through the whole batch here, and its y and x lie within one.
#pragma once

#include "kernels/math/concat.h"
#include "kernels/volume/cells.h"

namespace unet::kernels::math {

/// Where a fine voxel lies.
struct PlaceInCell {
  int64_t cell;   ///< The coarse voxel.
  int64_t voxel;  ///< Counted within the cell.

  static UNET_HOST_DEVICE PlaceInCell of(const Site& fine, const Cells& cells) {
    // Sides are nearly always 1 or 2, and three divisions would take longer than the kernel.
    const auto over = [](int64_t at, int64_t side) {
      return side <= 2 ? at >> (side - 1) : at / side;
    };
    const Index3& size = cells.size;
    const int64_t z = over(fine.n, size[0]);
    const int64_t y = over(fine.y, size[1]);
    const int64_t x = over(fine.x, size[2]);
    return {(z * cells.coarse.h + y) * cells.coarse.w + x,
            ((fine.n - z * size[0]) * size[1] + fine.y - y * size[1]) * size[2] + fine.x -
                x * size[2]};
  }
};

struct AverageCells {
  static constexpr int kWeight = 8;

  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const Cells& cells, const ConstView& x,
                                  const View& y) {
    const Index3& size = cells.size;
    Pack sum = splat(0);
    for (int64_t slice = site.n * size[0]; slice < (site.n + 1) * size[0]; ++slice) {
      for (int64_t row = site.y * size[1]; row < (site.y + 1) * size[1]; ++row) {
        const int64_t first = x.pixel(slice, row, site.x * size[2]);
        for (int64_t i = 0; i < size[2]; ++i) sum = sum + load<T>(x, first + i, site.c);
      }
    }
    store<T>(y, site, sum * (1 / static_cast<float>(cells.voxels())));
  }
};

struct AverageCellsGrad {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const Cells& cells, const ConstView& dy,
                                  const GradView& dx) {
    const Pack grad = load<T>(dy, PlaceInCell::of(site, cells).cell, site.c);
    store_grad<T>(dx, site, grad * (1 / static_cast<float>(cells.voxels())));
  }
};

struct ShuffleConcat {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const Cells& cells, const ConstView& packed,
                                  const ConstView& bias, const ConstView& skip, const View& y) {
    Pack value = load_channels<T>(skip, site.pixel, site.c - bias.shape.c);
    if (site.c < bias.shape.c) {
      const auto [cell, voxel] = PlaceInCell::of(site, cells);
      value = value + load<T>(packed, cell, voxel * bias.pitch + site.c) + load_row(bias, site);
    }
    store<T>(y, site, value);
  }
};

/// Its terms are those of the bias's gradient.
struct ShuffleConcatGrad {
  template <class T>
  static UNET_HOST_DEVICE Terms<1> at(const Site& site, const Cells& cells, const ConstView& dy,
                                      const View& dpacked) {
    const Pack grad = first_lanes(load<T>(dy, site), dy.shape.c - site.c);
    const auto [cell, voxel] = PlaceInCell::of(site, cells);
    store<T>(dpacked, cell, voxel * padded(dy.shape.c) + site.c, grad);
    return {copy_of(grad)};
  }
};

}  // namespace unet::kernels::math
