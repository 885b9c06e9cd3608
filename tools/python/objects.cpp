#include "tools/python/objects.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "nn/objects/outlines.h"

namespace nanobind::detail {
// Its vectors would otherwise make it look copyable.
template <>
struct is_copy_constructible<unet::ObjectMap> : std::false_type {};
}  // namespace nanobind::detail

namespace unet {
namespace {

namespace nb = nanobind;

template <class T>
using Rows = nb::ndarray<T, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

template <class T>
std::span<T> row_of(const Rows<T>& rows, int64_t y) {
  return {rows.data() + y * rows.shape(1), rows.shape(1)};
}

auto table_of(const ObjectMap& map) {
  std::vector<std::tuple<int, int64_t, double, double, int64_t, int64_t, int64_t, int64_t, float>>
      rows;
  rows.reserve(map.objects.size());
  for (const auto& [area, x, y, box, confidence, label] : map.objects)
    rows.emplace_back(label, area, x, y, box.left, box.top, box.w, box.h, confidence);
  return rows;
}

auto outlines_of(const ObjectMap& map) {
  using Points = std::vector<std::pair<uint32_t, uint32_t>>;
  std::vector<std::vector<std::vector<Points>>> all(map.objects.size());
  trace_outlines(map, [&](uint32_t number, const std::vector<Polygon>& polygons) {
    for (const Polygon& polygon : polygons) {
      std::vector<Points>& rings = all[number - 1].emplace_back();
      for (const Ring& ring : polygon) {
        Points& points = rings.emplace_back();
        for (size_t i = 0; i <= ring.size(); ++i)
          points.emplace_back(ring[i % ring.size()].x, ring[i % ring.size()].y);
      }
    }
  });
  return all;
}

}  // namespace

void bind_objects(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> released;
  nb::class_<ObjectMap>(module, "ObjectMap")
      .def_prop_ro("shape",
                   [](const ObjectMap& map) {
                     return std::tuple(map.extent.h, map.extent.w, map.layers.size());
                   })
      .def("table", table_of)
      .def("outlines", outlines_of, released)
      .def(
          "draw_numbers",
          [](const ObjectMap& map, const Rows<uint32_t>& rows) {
            for (int64_t y = 0; y < map.extent.h; ++y) map.draw_numbers(y, row_of(rows, y));
          },
          released)
      .def(
          "draw_labels",
          [](const ObjectMap& map, const Rows<uint8_t>& rows) {
            for (int64_t y = 0; y < map.extent.h; ++y) map.draw_labels(y, row_of(rows, y));
          },
          released);
}

}  // namespace unet
