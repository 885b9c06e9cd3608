#pragma once

#include "kernels/math/concat.h"
#include "kernels/volume/cells.h"

namespace unet::kernels::math {

/// Its sites are those of the coarse slices.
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

// The others go through the fine voxels cell by cell, which reads and writes every operand in a few
// plain streams. A site's n counts the coarse rows of the whole batch, its y the cells in a row,
// and its x the voxels in a cell.

UNET_HOST_DEVICE int64_t fine_voxel(const Site& site, const Cells& cells) {
  // Sides are nearly always 1 or 2, and more divisions would take longer than the kernel.
  const auto over = [](int64_t at, int64_t side) {
    return side <= 2 ? at >> (side - 1) : at / side;
  };
  const Index3& size = cells.size;
  const int64_t line = over(site.x, size[2]);
  const int64_t layer = over(line, size[1]);
  const int64_t slice = site.n / cells.coarse.h;
  const int64_t z = slice * size[0] + layer;
  const int64_t y = (site.n - slice * cells.coarse.h - layer) * size[1] + line;
  const int64_t x = (site.y - line) * size[2] + site.x;
  return (z * cells.fine().h + y) * cells.fine().w + x;
}

struct AverageCellsGrad {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const Cells& cells, const ConstView& dy,
                                  const GradView& dx) {
    const Pack grad = load<T>(dy, site.n * cells.coarse.w + site.y, site.c);
    store_grad<T>(dx, fine_voxel(site, cells), site.c,
                  grad * (1 / static_cast<float>(cells.voxels())));
  }
};

struct ShuffleConcat {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const Cells& cells, const ConstView& packed,
                                  const ConstView& bias, const ConstView& skip, const View& y) {
    const int64_t voxel = fine_voxel(site, cells);
    Pack value = load_channels<T>(skip, voxel, site.c - packed.shape.c);
    if (site.c < packed.shape.c) value = value + load<T>(packed, site) + load_row(bias, site);
    store<T>(y, voxel, site.c, value);
  }
};

/// Its terms are those of the bias's gradient.
struct ShuffleConcatGrad {
  template <class T>
  static UNET_HOST_DEVICE Terms<1> at(const Site& site, const Cells& cells, const ConstView& dy,
                                      const View& dpacked, const GradView& dskip) {
    const int64_t voxel = fine_voxel(site, cells);
    const int64_t split = dpacked.shape.c;
    if (const int64_t c = site.c - split / kPackSize * kPackSize; c >= 0 && c < dskip.shape.c)
      store_grad<T>(dskip, voxel, c, load_channels<T>(dy, voxel, split + c));
    if (site.c >= split) return {splat(0)};

    const Pack grad = first_lanes(load<T>(dy, voxel, site.c), split - site.c);
    store<T>(dpacked, site, grad);
    return {copy_of(grad)};
  }
};

struct StoreShuffleBiasGrad {
  static UNET_HOST_DEVICE void at(const Site& site, const Totals<1>& totals,
                                  const GradView& dbias) {
    if (site.c < dbias.shape.c) store_grad<float>(dbias, site, narrowed(totals[0]));
  }
};

}  // namespace unet::kernels::math
