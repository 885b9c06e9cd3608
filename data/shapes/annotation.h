#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "core/shape.h"
#include "data/discover/names.h"

namespace unet::data {

/// One shape that somebody drew on an image.
class Annotation {
 public:
  /// What its numbers are.
  enum Kind : uint8_t {
    kPolygons,    ///< Rings: each a count of points, negative for a hole, and then x and y in turn.
    kLines,       ///< The same, but open.
    kEllipse,     ///< Its centre's x and y, its two radii, and its turn in radians.
    kRowRuns,     ///< A box's left, top, width and height; then lengths, off and on in turn.
    kColumnRuns,  ///< The same, running down the columns.
  };

  /// Throws InputError unless the numbers suit the kind.
  Annotation(Kind kind, int class_id, std::span<const double> numbers);
  /// Between two corners, and turned about its centre.
  static Annotation box(int class_id, double x0, double y0, double x1, double y1,
                        double radians = 0);

  Kind kind() const { return kind_; }
  bool is_box() const { return is_box_; }
  std::vector<double> numbers() const;
  /// They are exact, in less than half the bytes of their text.
  const std::string& packed() const { return packed_; }

  int class_id;  ///< In a ClassTable.
  int32_t z_order = 0;

 private:
  Kind kind_;
  bool is_box_ = false;
  std::string packed_;
};

/// Adds a ring or a line of x and y in turn to such numbers. Throws InputError if one is left over.
void add_ring(std::vector<double>& numbers, std::span<const double> points, bool is_hole = false);

/// All that an export says of one image.
struct AnnotatedImage {
  enum Units : uint8_t {
    kPixels,
    kShares,  ///< Of the width and the height.
    kMap,     ///< If the image has a georeference; and otherwise pixels.
  };

  std::string name;            ///< As the export has it. Empty if the file's own name tells.
  std::filesystem::path file;  ///< That has its annotations.
  Part part = Part::kNone;
  Extent made_on;  ///< Empty if the export does not say.
  Units units = kPixels;
  int epsg = 0;                ///< Of the map; 0 if the export names none.
  bool smaller_on_top = true;  ///< Or else by `z_order`, and then the later one.
  std::vector<Annotation> annotations;
};

}  // namespace unet::data
