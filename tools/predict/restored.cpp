#include "tools/predict/restored.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include "data/encode/geotiff.h"
#include "data/encode/png.h"
#include "data/image/georeference.h"
#include "data/image/levels.h"
#include "tools/predict/npy.h"

namespace unet::tools {
namespace {

namespace fs = std::filesystem;

bool suits_png(int64_t bands) { return bands == 1 || bands == 3; }

class RestoredFiles final : public Receiver {
 public:
  RestoredFiles(fs::path path, bool with_logits, const ModelInfo& model,
                const data::RasterInfo& image)
      : model_(model),
        wide_(image.sample != data::Sample::kU8),
        max_(image.sample == data::Sample::kU16 ? (1 << model.image_format.bits) - 1 : 65535) {
    const data::RasterInfo all{.extent = image.extent * model.scale,
                               .bands = model.normalization.bands(),
                               .sample = wide_ ? data::Sample::kU16 : data::Sample::kU8,
                               .georeference = data::enlarged(image.georeference, model.scale)};
    png_ = data::png_writer(path, suits_png(all.bands) ? all : data::RasterInfo{all.extent, 3});
    if (needs_tiff(model, image)) tiff_ = data::geotiff_writer(path.replace_extension(".tif"), all);
    if (with_logits) logits_.emplace(path.replace_extension(".npy"), all.bands, all.extent);
  }

  void take(const Piece& piece) override {
    if (logits_) logits_->write_rows(piece.logits);
    data::Raster levels = restored_levels(piece, model_.normalization, wide_);
    const data::Rows picture =
        suits_png(levels.info.bands) ? nullptr : data::to_picture(data::rows_of(levels));
    if (wide_) {  // Back to the depth that the training images had.
      for (uint16_t& level :
           std::span(reinterpret_cast<uint16_t*>(levels.pixels.data()), levels.pixels.size() / 2))
        level = (level * max_ + 32767) / 65535;
    }
    for (int64_t y = 0; y < piece.extent.h; ++y) {
      png_->write_row(picture ? picture->next_row() : levels.row(y));
      if (tiff_) tiff_->write_row(levels.row(y));
    }
  }

 private:
  const ModelInfo& model_;
  bool wide_;
  int64_t max_;
  std::unique_ptr<data::RowWriter> png_, tiff_;
  std::optional<NpyWriter> logits_;
};

}  // namespace

data::Raster restored_levels(const Piece& piece, const Normalization& normalization, bool wide) {
  const int64_t bands = normalization.bands();
  const int64_t pixels = piece.extent.pixels();
  data::Raster levels{{piece.extent, bands, wide ? data::Sample::kU16 : data::Sample::kU8}};
  const auto fill = [&]<class Level>(Level* to) {
    constexpr float kMax = std::numeric_limits<Level>::max();
    for (int64_t band = 0; band < bands; ++band) {
      for (int64_t i = 0; i < pixels; ++i) {
        const float level = piece.logits[band * pixels + i] * normalization.deviation[band] +
                            normalization.mean[band];
        to[i * bands + band] = static_cast<Level>(std::lrint(kMax * std::clamp(level, 0.0F, 1.0F)));
      }
    }
  };
  if (wide) {
    fill(reinterpret_cast<uint16_t*>(levels.pixels.data()));
  } else {
    fill(reinterpret_cast<uint8_t*>(levels.pixels.data()));
  }
  return levels;
}

bool needs_tiff(const ModelInfo& model, const data::RasterInfo& image) {
  return !image.georeference.empty() ||
         (model.task == Task::kRestore && !suits_png(model.normalization.bands()));
}

std::unique_ptr<Receiver> restored_files(const fs::path& png, bool with_logits,
                                         const ModelInfo& model, const data::RasterInfo& image) {
  return std::make_unique<RestoredFiles>(png, with_logits, model, image);
}

}  // namespace unet::tools
