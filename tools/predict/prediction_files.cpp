#include "tools/predict/prediction_files.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include "data/decode/open.h"
#include "data/encode/geotiff.h"
#include "data/encode/png.h"
#include "data/image/levels.h"
#include "tools/predict/npy.h"
#include "tools/report/pictures.h"

namespace unet::tools {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLogits = ".npy";
constexpr const char* kProbabilities = ".probabilities.npy";
constexpr const char* kOverlay = ".overlay.png";

fs::path beside(fs::path mask, const char* extension) { return mask.replace_extension(extension); }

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

class PredictionFiles final : public Receiver {
 public:
  PredictionFiles(const fs::path& input, const fs::path& mask, const Outputs& outputs,
                  const ModelInfo& model, const data::RasterInfo& image, Extent seen)
      : coding_(MaskCoding::of(model, outputs.mask_values)) {
    coding_.info.extent = image.extent;
    coding_.info.georeference = image.georeference;
    masks_.push_back(data::png_writer(mask, coding_.info));
    if (!image.georeference.empty())
      masks_.push_back(data::geotiff_writer(geotiff_beside(mask), coding_.info));
    const int64_t classes = std::ssize(model.classes);
    if (outputs.logits) logits_.emplace(beside(mask, kLogits), classes, seen);
    if (outputs.probabilities)
      probabilities_.emplace(beside(mask, kProbabilities), classes, image.extent);
    if (outputs.overlay) {
      picture_ =
          data::to_picture(data::to_levels(data::open_image(input), model.image_format, input));
      if (picture_->info().extent != image.extent)
        throw InputError("{}: the file changed while it was being read", input.string());
      overlay_ = data::png_writer(beside(mask, kOverlay), picture_->info());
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

}  // namespace

std::vector<fs::path> Outputs::paths(const fs::path& mask) const {
  std::vector<fs::path> all{mask};
  if (logits) all.push_back(beside(mask, kLogits));
  if (probabilities) all.push_back(beside(mask, kProbabilities));
  if (overlay) all.push_back(beside(mask, kOverlay));
  return all;
}

fs::path geotiff_beside(const fs::path& mask) { return beside(mask, ".tif"); }

std::unique_ptr<Receiver> prediction_files(const fs::path& input, const fs::path& mask,
                                           const Outputs& outputs, const ModelInfo& model,
                                           const data::RasterInfo& image, Extent seen) {
  return std::make_unique<PredictionFiles>(input, mask, outputs, model, image, seen);
}

}  // namespace unet::tools
