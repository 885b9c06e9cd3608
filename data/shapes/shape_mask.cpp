#include "data/shapes/shape_mask.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "core/checksum.h"
#include "data/shapes/outline.h"

namespace unet::data {
namespace {

/// Goes down an image.
class Sweep {
 public:
  Sweep(const AnnotatedImage& labels, const ClassTable& classes, const std::filesystem::path& path,
        const RasterInfo& image, double line_width)
      : labels_(labels),
        classes_(classes),
        projection_(labels, path, image),
        image_(image.extent),
        line_width_(line_width) {
    for (int64_t index = 0; index < std::ssize(labels.annotations); ++index) {
      const Annotation& annotation = labels.annotations[index];
      const Interval rows = outline_of(index).rows();
      if (!rows.empty())
        waiting_.push_back(
            {rows.first,
             {labels.smaller_on_top ? -area_of(annotation) : annotation.z_order, index}});
    }
    std::ranges::sort(waiting_, std::greater());
  }

  void add_runs(int64_t y, std::vector<Run>& runs) {
    for (; !waiting_.empty() && waiting_.back().first <= y; waiting_.pop_back())
      active_.emplace(waiting_.back().second, outline_of(waiting_.back().second.second));
    for (auto shape = active_.begin(); shape != active_.end();) {
      auto& [height, outline] = *shape;
      const size_t before = runs.size();
      outline.add_runs(y, classes_.label_of(labels_.annotations[height.second].class_id), runs);
      for (Run& run : std::span(runs).subspan(before)) run.object = height.second + 1;
      shape = y + 1 < outline.rows().end ? std::next(shape) : active_.erase(shape);
    }
  }

 private:
  using Height = std::pair<double, int64_t>;  // In the pile; the second is the annotation's index.

  Outline outline_of(int64_t index) const {
    return {labels_.annotations[index], projection_, image_, line_width_};
  }

  const AnnotatedImage& labels_;
  const ClassTable& classes_;
  Projection projection_;
  Extent image_;
  double line_width_;
  std::vector<std::pair<int64_t, Height>> waiting_;  // By their first rows, the next one last.
  std::map<Height, Outline> active_;
};

class ShapeMask final : public DrawnMask {
 public:
  ShapeMask(std::shared_ptr<const ClassTable> classes, AnnotatedImage labels, double line_width)
      : DrawnMask(std::move(classes)), labels_(std::move(labels)), line_width_(line_width) {
    labels_.annotations.shrink_to_fit();
  }

  uint32_t take_checksum() override {
    const auto of = [](std::initializer_list<int64_t> numbers, uint32_t so_far) {
      return checksum(std::as_bytes(std::span(numbers)), so_far);
    };
    uint32_t sum =
        of({labels_.made_on.h, labels_.made_on.w, labels_.units, labels_.epsg,
            labels_.smaller_on_top, classes().background(), std::llround(1000 * line_width_)},
           0);
    for (const Annotation& one : labels_.annotations) {
      sum = of({one.kind(), classes().label_of(one.class_id), one.z_order}, sum);
      sum = checksum(std::as_bytes(std::span(one.packed())), sum);
    }
    return sum;
  }

  Extent made_on() const override { return labels_.made_on; }
  bool has_shapes() const override { return !labels_.annotations.empty(); }

  RunRows open(const std::filesystem::path& path, const RasterInfo& image) const override {
    return std::bind_front(&Sweep::add_runs,
                           std::make_shared<Sweep>(labels_, classes(), path, image, line_width_));
  }

 private:
  AnnotatedImage labels_;
  double line_width_;
};

}  // namespace

std::shared_ptr<DrawnMask> mask_of_shapes(std::shared_ptr<const ClassTable> classes,
                                          AnnotatedImage labels, double line_width) {
  return std::make_shared<ShapeMask>(std::move(classes), std::move(labels), line_width);
}

}  // namespace unet::data
