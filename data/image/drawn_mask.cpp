#include "data/image/drawn_mask.h"

#include <algorithm>
#include <utility>

#include "core/image/labels.h"
#include "data/decode/open.h"

namespace unet::data {
namespace {

using Paint = std::function<void(const std::vector<Run>& runs, std::span<uint8_t> row)>;

class DrawnRows final : public RowReader {
 public:
  DrawnRows(const Item& item, const RasterInfo& image, int64_t bands, Paint paint)
      : RowReader({image.extent, bands}),
        mask_(item.drawn),
        next_runs_(mask_->open(item.image.path, image)),
        paint_(std::move(paint)),
        row_(info().row_bytes()) {}

 private:
  const std::byte* read_row(int64_t y) override {
    runs_.clear();
    next_runs_(y, runs_);
    paint_(runs_, row_);
    return reinterpret_cast<const std::byte*>(row_.data());
  }

  std::shared_ptr<const DrawnMask> mask_;
  RunRows next_runs_;
  Paint paint_;
  std::vector<Run> runs_;
  std::vector<uint8_t> row_;
};

Rows drawn_rows(const Item& item, int64_t bands, Paint paint) {
  return std::make_unique<DrawnRows>(item, open_image(item.image.path, item.image.pages)->info(),
                                     bands, std::move(paint));
}

void add_class(uint8_t label, uint8_t* pixel) {
  if (label == kIgnoredLabel) {
    pixel[0] = kIgnoredLabel;
  } else if (label > 0) {
    pixel[1 + (label - 1) / kPackSize] |= 1 << (label - 1) % kPackSize;
  }
}

}  // namespace

Rows draw_labels(const Item& item, Overlap* overlap) {
  const uint8_t background = item.drawn->classes().background();
  const auto is_class = [background](uint8_t label) {
    return label != background && label != kIgnoredLabel;
  };
  return drawn_rows(item, 1,
                    [=, twice = std::vector<uint8_t>()](const std::vector<Run>& runs,
                                                        std::span<uint8_t> row) mutable {
                      std::ranges::fill(row, background);
                      const bool counts = overlap != nullptr && !runs.empty();
                      if (counts) twice.assign(row.size(), 0);
                      for (const auto& [first, end, label, object] : runs) {
                        for (int64_t x = first; counts && x < end; ++x)
                          twice[x] = is_class(label) &&
                                     (twice[x] != 0 || (is_class(row[x]) && row[x] != label));
                        std::fill(row.begin() + first, row.begin() + end, label);
                      }
                      if (!counts) return;
                      overlap->labelled += std::ranges::count_if(row, is_class);
                      overlap->overlapped += std::ranges::count(twice, 1);
                    });
}

Rows draw_objects(const Item& item) {
  const uint8_t background = item.drawn->classes().background();
  return drawn_rows(
      item, sizeof(uint32_t), [background](const std::vector<Run>& runs, std::span<uint8_t> row) {
        auto* const pixels = reinterpret_cast<uint32_t*>(row.data());
        std::fill_n(pixels, row.size() / sizeof(uint32_t), background);
        for (const auto& [first, end, label, object] : runs) {
          const bool is_object = label != background && label != kIgnoredLabel;
          std::fill(pixels + first, pixels + end, is_object ? object << 8 | label : label);
        }
      });
}

Rows draw_class_bits(const Item& item, int64_t classes) {
  const int64_t pitch = 1 + class_bytes(classes);
  return drawn_rows(item, pitch, [pitch](const std::vector<Run>& runs, std::span<uint8_t> row) {
    std::ranges::fill(row, 0);
    for (const auto& [first, end, label, object] : runs) {
      // A shape of the background cuts into those below it.
      if (label == 0) std::fill(row.begin() + first * pitch, row.begin() + end * pitch, 0);
      for (int64_t x = first; x < end; ++x) add_class(label, &row[x * pitch]);
    }
  });
}

Rows to_class_bits(Rows labels, int64_t classes) {
  const RasterInfo info{labels->info().extent, 1 + class_bytes(classes)};
  return converted(std::move(labels), info, [info](const std::byte* from, std::byte* to) {
    std::fill_n(to, info.row_bytes(), std::byte{});
    for (int64_t x = 0; x < info.extent.w; ++x)
      add_class(std::to_integer<uint8_t>(from[x]), reinterpret_cast<uint8_t*>(to) + x * info.bands);
  });
}

Rows open_truth(const Item& item, const Labelling& labelling, bool multilabel) {
  const int64_t classes = std::ssize(labelling.classes);
  if (item.drawn && multilabel) return draw_class_bits(item, classes);
  if (item.drawn) return Labeller(labelling.numbered()).labels(draw_labels(item), item.mask_path());
  Rows labels = Labeller(multilabel ? labelling.with_background() : labelling)
                    .labels(open_mask(item.target.path, item.target.pages), item.target.path);
  return multilabel ? to_class_bits(std::move(labels), classes) : std::move(labels);
}

}  // namespace unet::data
