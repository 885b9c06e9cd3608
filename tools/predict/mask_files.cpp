#include <algorithm>
#include <cstring>
#include <optional>
#include "data/decode/open.h"
#include "data/encode/geotiff.h"
#include "data/encode/png.h"
#include "data/image/levels.h"
#include "tools/predict/npy.h"
#include "tools/predict/writer.h"
#include "tools/report/pictures.h"

namespace unet::tools {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLogits = ".npy";
constexpr const char* kProbabilities = ".probabilities.npy";
constexpr const char* kOverlay = ".overlay.png";

/// How a mask's file holds each class.
struct MaskCoding {
  data::RasterInfo info;
  std::vector<std::byte> pixels;  ///< One for each class.

  static MaskCoding of(const ModelInfo& model, bool own_values) {
    MaskCoding coding;
    const bool colours = own_values && model.mask_reading.source == MaskReading::kColour;
    const bool wide = own_values && !colours &&
                      std::ranges::max(model.classes, {}, &ClassInfo::mask_value).mask_value > 255;
    if (!own_values) coding.info.palette = data::class_palette();
    if (colours) coding.info.bands = 3;
    if (wide) coding.info.sample = data::Sample::kU16;
    for (int index = 0; index < std::ssize(model.classes); ++index) {
      const int value = own_values ? model.classes[index].mask_value : index;
      for (const int shift : colours ? std::vector{16, 8, 0}
                             : wide  ? std::vector{0, 8}
                                     : std::vector{0})
        coding.pixels.push_back(static_cast<std::byte>(value >> shift));
    }
    return coding;
  }

  void encode(std::span<const uint8_t> labels, std::byte* to) const {
    const int64_t bytes = info.pixel_bytes();
    for (const uint8_t label : labels) {
      for (int64_t i = 0; i < bytes; ++i) *to++ = pixels[label * bytes + i];
    }
  }
};

class MaskFiles final : public Receiver {
 public:
  MaskFiles(const WorkItem& item, const Outputs& outputs, const ModelInfo& model,
            const data::RasterInfo& image, Extent seen)
      : coding_(MaskCoding::of(model, outputs.mask_values)) {
    coding_.info.extent = image.extent;
    coding_.info.georeference = image.georeference;
    masks_.push_back(data::png_writer(item.png, coding_.info));
    if (!image.georeference.empty())
      masks_.push_back(data::geotiff_writer(item.with(".tif"), coding_.info));
    const int64_t classes = std::ssize(model.classes);
    if (outputs.logits) logits_.emplace(item.with(kLogits), classes, seen);
    if (outputs.probabilities)
      probabilities_.emplace(item.with(kProbabilities), classes, image.extent);
    if (outputs.overlay) {
      picture_ = data::to_picture(
          data::to_levels(data::open_image(item.input), model.image_format, item.input));
      if (picture_->info().extent != image.extent)
        throw InputError("{}: the file changed while it was being read", item.input.string());
      overlay_ = data::png_writer(item.with(kOverlay), picture_->info());
    }
  }

  void take(const Piece& piece) override {
    if (logits_ && !piece.logits.empty()) logits_->write_rows(piece.logits);
    if (probabilities_) probabilities_->write_rows(piece.probabilities);
    std::vector<std::byte> row(3 * piece.extent.w);
    for (int64_t y = 0; y < piece.extent.h; ++y) {
      const auto labels = std::span(piece.labels).subspan(y * piece.extent.w, piece.extent.w);
      coding_.encode(labels, row.data());
      for (const auto& mask : masks_) mask->write_row(row.data());
      if (!overlay_) continue;
      std::copy_n(picture_->next_row(), row.size(), row.begin());
      tint(labels, row);
      overlay_->write_row(row.data());
    }
  }

 private:
  MaskCoding coding_;
  std::vector<std::unique_ptr<data::RowWriter>> masks_;
  std::optional<NpyWriter> logits_, probabilities_;
  data::Rows picture_;
  std::unique_ptr<data::RowWriter> overlay_;
};

class MaskWriter final : public Writer {
 public:
  MaskWriter(const ModelInfo& model, const Outputs& outputs) : model_(model), outputs_(outputs) {}

  std::vector<fs::path> paths(const WorkItem& item) const override {
    std::vector<fs::path> all{item.png};
    if (outputs_.logits) all.push_back(item.with(kLogits));
    if (outputs_.probabilities) all.push_back(item.with(kProbabilities));
    if (outputs_.overlay) all.push_back(item.with(kOverlay));
    return all;
  }

  bool writes_tiff(const data::RasterInfo& image) const override {
    return !image.georeference.empty();
  }

  std::unique_ptr<Receiver> receiver(size_t /*index*/, const WorkItem& item,
                                     const data::RasterInfo& image, Extent seen) override {
    return std::make_unique<MaskFiles>(item, outputs_, model_, image, seen);
  }

  std::string finish(const fs::path& out) override { return "masks to " + out.string(); }

 private:
  const ModelInfo& model_;
  const Outputs& outputs_;
};

}  // namespace

std::unique_ptr<Writer> mask_writer(const ModelInfo& model, const Outputs& outputs) {
  return std::make_unique<MaskWriter>(model, outputs);
}

}  // namespace unet::tools
