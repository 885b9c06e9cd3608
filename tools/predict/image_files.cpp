#include <algorithm>
#include <cmath>
#include <optional>
#include "data/encode/geotiff.h"
#include "data/encode/png.h"
#include "data/image/georeference.h"
#include "data/image/levels.h"
#include "data/image/no_data.h"
#include "tools/predict/npy.h"
#include "tools/predict/world_file.h"
#include "tools/predict/writer.h"

namespace unet::tools {
namespace {

namespace fs = std::filesystem;

bool suits_png(int64_t bands) { return bands == 1 || bands == 3; }

/// Whether a PNG cannot hold all of an image's restoration, so that there is a TIFF beside it.
bool needs_tiff(const ModelInfo& model, const data::RasterInfo& image) {
  return !image.georeference.empty() || !suits_png(model.outputs());
}

/// Where 0 means no data, black becomes 1.
void lift_from_zero(const std::vector<uint8_t>& no_data, data::Raster& levels) {
  data::with_type(levels.info.sample, [&]<class T>(T) {
    auto* const samples = reinterpret_cast<T*>(levels.pixels.data());
    for (int64_t i = 0; i < std::ssize(no_data) * levels.info.bands; ++i) {
      if (samples[i] == 0 && no_data[i / levels.info.bands] == 0) samples[i] = 1;
    }
  });
}

class ImageFiles final : public Receiver {
 public:
  ImageFiles(const WorkItem& item, bool with_logits, const ModelInfo& model,
             const data::RasterInfo& image)
      : model_(model), input_(image.sample) {
    const data::RasterInfo all{.extent = image.extent * model.scale,
                               .bands = model.outputs(),
                               .sample = input_ == Sample::kU8 ? Sample::kU8 : Sample::kU16,
                               .no_data = data::NoData(image, model.image_format).is_possible()
                                              ? std::optional(0.0F)
                                              : std::nullopt,
                               .georeference = data::enlarged(image.georeference, model.scale)};
    copy_world_file(item.input, image, item.png, model.scale);
    png_ = data::png_writer(item.png, suits_png(all.bands) ? all : data::RasterInfo{all.extent, 3});
    if (needs_tiff(model, image)) tiff_ = data::geotiff_writer(item.with(".tif"), all);
    if (with_logits) logits_.emplace(item.with(".npy"), all.bands, all.extent);
  }

  void take(const Piece& piece) override {
    if (logits_) logits_->write_rows(piece.logits);
    data::Raster levels = piece.levels;
    const data::Rows picture =
        suits_png(levels.info.bands) ? nullptr : data::to_picture(data::rows_of(levels));
    data::to_input_depth(
        {reinterpret_cast<uint16_t*>(levels.pixels.data()), levels.pixels.size() / 2}, input_,
        model_.image_format);
    if (tiff_) lift_from_zero(piece.no_data, levels);
    for (int64_t y = 0; y < piece.extent.h; ++y) {
      png_->write_row(picture ? picture->next_row() : levels.row(y));
      if (tiff_) tiff_->write_row(levels.row(y));
    }
  }

 private:
  const ModelInfo& model_;
  Sample input_;
  std::unique_ptr<data::RowWriter> png_, tiff_;
  std::optional<NpyWriter> logits_;
};

class ImageWriter final : public Writer {
 public:
  ImageWriter(const ModelInfo& model, const Outputs& outputs) : model_(model), outputs_(outputs) {}

  std::vector<fs::path> paths(const WorkItem& item) const override {
    std::vector<fs::path> all{item.png};
    if (outputs_.logits) all.push_back(item.with(".npy"));
    return all;
  }

  bool writes_tiff(const data::RasterInfo& image) const override {
    return needs_tiff(model_, image);
  }

  std::unique_ptr<Receiver> receiver(size_t /*index*/, const WorkItem& item,
                                     const data::RasterInfo& image, Extent /*seen*/) override {
    return std::make_unique<ImageFiles>(item, outputs_.logits, model_, image);
  }

  std::string finish(const fs::path& out) override { return "images to " + out.string(); }

 private:
  const ModelInfo& model_;
  const Outputs& outputs_;
};

}  // namespace

std::unique_ptr<Writer> image_writer(const ModelInfo& model, const Outputs& outputs) {
  return std::make_unique<ImageWriter>(model, outputs);
}

}  // namespace unet::tools
