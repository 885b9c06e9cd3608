#pragma once

#include <limits>

#include "kernels/math/pack.h"

namespace unet::kernels::math {

struct LookUp {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& ids, const ConstView& table,
                                  const View& y) {
    const int64_t id = ids.as<int64_t>()[site.pixel];
    const Pack unknown = splat(std::numeric_limits<float>::quiet_NaN());
    store<T>(y, site,
             id >= 0 && id < table.shape.pixels() ? load<T>(table, id, site.c)
                                                  : first_lanes(unknown, y.shape.c - site.c));
  }
};

/// The nearest pixels with the same id. Where there is none, they lie just outside the tensor.
struct alignas(16) Link {
  int64_t previous;
  int64_t next;
};

struct LinkEqualIds {
  static constexpr int kWeight = 64;

  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& ids, const View& links) {
    const int64_t* const all = ids.as<int64_t>();
    const int64_t id = all[site.pixel];
    Link link{site.pixel - 1, site.pixel + 1};
    while (link.previous >= 0 && all[link.previous] != id) --link.previous;
    while (link.next < ids.shape.pixels() && all[link.next] != id) ++link.next;
    links.as<Link>()[site.pixel] = link;
  }
};

/// The first pixel with an id sums for all of them, so each row has one writer.
struct LookUpGrad {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& ids, const ConstView& links,
                                  const int64_t& padding, const ConstView& dy,
                                  const UpdateView& dtable) {
    const Link* const chain = links.as<Link>();
    const int64_t id = ids.as<int64_t>()[site.pixel];
    if (chain[site.pixel].previous >= 0 || id == padding || id < 0 || id >= dtable.shape.pixels())
      return;
    Pack sum = splat(0);
    for (int64_t pixel = site.pixel; pixel < ids.shape.pixels(); pixel = chain[pixel].next)
      sum = sum + load<T>(dy, pixel, site.c);
    store<float>(dtable, id, site.c, load<float>(dtable, id, site.c) + sum);
  }
};

}  // namespace unet::kernels::math
