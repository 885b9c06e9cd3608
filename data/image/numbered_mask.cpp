#include "data/image/numbered_mask.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "core/image/labels.h"
#include "data/image/canvas.h"

namespace unet::data {
namespace {

class NumberedMask final : public DrawnMask {
 public:
  NumberedMask(std::shared_ptr<const ClassTable> classes, ItemFile file, std::vector<int> ignored)
      : DrawnMask(std::move(classes)), file_(std::move(file)), ignored_(std::move(ignored)) {}

  Extent made_on() const override { return open_mask(file_.path, file_.pages)->info().extent; }

  RunRows open(const std::filesystem::path& /*path*/, const RasterInfo& image) const override {
    const std::shared_ptr<RowReader> rows =
        scaled(open_mask(file_.path, file_.pages), image.extent);
    if (rows->info().lossy)
      throw InputError("{}: its compression has blurred the objects' numbers; save it as a PNG",
                       file_.path.string());
    return [this, rows, keys = std::vector<MaskKey>(image.extent.w)](
               int64_t /*y*/, std::vector<Run>& runs) mutable {
      colour_keys(rows->info(), rows->next_row(), keys);
      for (int64_t first = 0, end = 1; first < std::ssize(keys); first = end++) {
        while (end < std::ssize(keys) && keys[end] == keys[first]) ++end;
        add_run(pixel_of(rows->info(), keys[first]), {first, end}, runs);
      }
    };
  }

 private:
  void add_run(const MaskPixel& pixel, Interval columns, std::vector<Run>& runs) const {
    const int number = pixel.value != kNotGrey ? pixel.value : pixel.colour;
    if (number == kNoDataValue || std::ranges::count(ignored_, number) > 0) {
      runs.push_back({columns.first, columns.end, kIgnoredLabel});
    } else if (number < 0 || number >= kOddColours) {
      throw InputError(
          "{0}: no object has the number {1}; if it marks unlabelled pixels, pass --ignore={1}",
          file_.path.string(), number);
    } else if (number > 0) {
      runs.push_back({columns.first, columns.end, classes().label_of(ClassTable::kUnnamed),
                      static_cast<uint32_t>(number)});
    }
  }

  ItemFile file_;
  std::vector<int> ignored_;
};

}  // namespace

std::shared_ptr<DrawnMask> mask_of_numbers(std::shared_ptr<const ClassTable> classes, ItemFile file,
                                           std::vector<int> ignored) {
  return std::make_shared<NumberedMask>(std::move(classes), std::move(file), std::move(ignored));
}

}  // namespace unet::data
