// From a shape to the pixels whose centres are inside it.
#pragma once

#include <cstdint>
#include <vector>

#include "data/image/drawn_mask.h"
#include "data/shapes/annotation.h"
#include "data/shapes/projection.h"

namespace unet::data {

/// In the shape's own units. Lines have none.
double area_of(const Annotation& annotation);

/// A shape's edges on an image, which give its runs row by row.
class Outline {
 public:
  Outline(const Annotation& annotation, const Projection& projection, Extent image,
          double line_width);

  /// Of the image. Empty if it is in none.
  Interval rows() const { return rows_; }
  /// For each of those in turn.
  void add_runs(int64_t y, uint8_t label, std::vector<Run>& runs);

 private:
  struct Point {
    double x, y;
  };
  /// A pixel is inside a part if an odd number of its edges lie to the left; and inside the shape
  /// if it is in any part.
  struct Edge {
    Interval rows;  ///< Those whose centres it passes.
    Point start;
    double slope;
    int64_t part;
  };

  void add_edge(Point from, Point to);
  void add_polygon(std::span<const double> points);
  void add_line(std::span<const double> points, double width);
  void add_ellipse(Point centre, Point radii, double radians, const Affine& scale);
  void add_row_runs(std::span<const double> numbers, const Affine& scale);
  void add_column_runs(std::span<const double> numbers, const Affine& scale);

  Extent image_;
  Interval rows_;
  int64_t part_ = 0;
  std::vector<Edge> waiting_;  // The next to start is the last.
  std::vector<Edge> active_;
  std::vector<std::pair<int64_t, double>> crossings_;
};

}  // namespace unet::data
