#pragma once

#include <array>

#include "core/volume/volume.h"

namespace unet {

/// A way to turn a volume over: axis i of the result is axis order[i], backwards if flipped[i].
struct Orientation {
  Index3 order{0, 1, 2};
  std::array<bool, 3> flipped{};

  /// The one after which x runs most nearly to the patient's right, y to the front and z to the
  /// top. `axes` are a grid's unit vectors, the slowest first, to the left, back and top.
  static Orientation to_ras(const std::array<std::array<double, 3>, 3>& axes);

  Orientation inverse() const;
  bool operator==(const Orientation&) const = default;
};

/// T is float or uint8_t.
template <class T>
Volume<T> reoriented(Volume<T> volume, const Orientation& how);
Scan reoriented(Scan scan, const Orientation& how);

}  // namespace unet
