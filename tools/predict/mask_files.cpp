#include <algorithm>
#include <cstring>
#include <optional>
#include "core/image/labels.h"
#include "data/decode/open.h"
#include "data/discover/files.h"
#include "data/encode/geotiff.h"
#include "data/encode/overlay.h"
#include "data/encode/png.h"
#include "data/image/levels.h"
#include "data/image/no_data.h"
#include "tools/predict/npy.h"
#include "tools/predict/world_file.h"
#include "tools/predict/writer.h"

namespace unet::tools {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLogits = ".npy";
constexpr const char* kProbabilities = ".probabilities.npy";
constexpr const char* kOverlay = ".overlay.png";

/// How a mask's file holds each label.
struct MaskCoding {
  data::RasterInfo info;
  std::vector<std::byte> pixels;  ///< One for each label.
  int no_data = kIgnoredLabel;    ///< In each band.

  static MaskCoding of(const ModelInfo& model, bool own_values) {
    MaskCoding coding;
    const bool colours = own_values && model.mask_reading.source == MaskReading::kColour;
    const bool wide = own_values && !colours &&
                      std::ranges::max(model.classes, {}, &ClassInfo::mask_value).mask_value > 255;
    if (!own_values) coding.info.palette = data::class_palette();
    if (colours) coding.info.bands = 3;
    if (wide) coding.info.sample = data::Sample::kU16;
    const int grey = colours ? 0x010101 : 1;
    while (own_values &&
           std::ranges::count(model.classes, coding.no_data * grey, &ClassInfo::mask_value) > 0)
      --coding.no_data;
    for (int index = 0; index <= kIgnoredLabel; ++index) {
      const int value = index >= std::ssize(model.classes) ? coding.no_data * grey
                        : own_values                       ? model.classes[index].mask_value
                                                           : index;
      for (const int shift : colours ? std::vector{16, 8, 0}
                             : wide  ? std::vector{0, 8}
                                     : std::vector{0})
        coding.pixels.push_back(static_cast<std::byte>(value >> shift));
    }
    return coding;
  }

  /// Of one class among those that overlap, whose labels are 0 and 255.
  static MaskCoding black_and_white() {
    constexpr int kGrey = 127;
    MaskCoding coding{.no_data = kGrey};
    for (int label = 0; label <= UINT8_MAX; ++label)
      coding.pixels.push_back(static_cast<std::byte>(label));
    return coding;
  }
};

/// One channel of the labels, as a PNG; for a GeoTIFF, also as one of those.
class MaskFile {
 public:
  MaskFile(const fs::path& input, const data::RasterInfo& image, bool has_no_data, fs::path png,
           MaskCoding coding)
      : coding_(std::move(coding)) {
    data::RasterInfo& info = coding_.info;
    info.extent = image.extent;
    info.georeference = image.georeference;
    if (has_no_data) info.no_data = static_cast<float>(coding_.no_data);
    copy_world_file(input, image, png);
    png_ = data::png_writer(png, info);
    if (!image.georeference.empty())
      tiff_ = data::geotiff_writer(png.replace_extension(".tif"), info);
    row_.resize(info.row_bytes());
  }

  void write_row(const uint8_t* labels, int64_t pitch, std::span<const uint8_t> no_data) {
    const int64_t bytes = coding_.info.pixel_bytes();
    for (int64_t x = 0; x < coding_.info.extent.w; ++x) {
      for (int64_t i = 0; i < bytes; ++i)
        row_[x * bytes + i] = coding_.pixels[labels[x * pitch] * bytes + i];
    }
    png_->write_row(row_.data());
    if (!tiff_) return;
    for (size_t x = 0; bytes == 1 && x < no_data.size(); ++x) {
      if (no_data[x] != 0) row_[x] = static_cast<std::byte>(coding_.no_data);
    }
    tiff_->write_row(row_.data());
  }

 private:
  MaskCoding coding_;
  std::unique_ptr<data::RowWriter> png_, tiff_;
  std::vector<std::byte> row_;
};

std::vector<fs::path> mask_paths(const WorkItem& item, const ModelInfo& model) {
  if (!model.output().is_multilabel()) return {item.png};
  std::vector<fs::path> paths = data::class_folders(model.classes);
  for (fs::path& path : paths) path = item.below(path);
  return paths;
}

class MaskFiles final : public Receiver {
 public:
  MaskFiles(const WorkItem& item, const Outputs& outputs, const ModelInfo& model,
            const data::RasterInfo& image, Extent seen)
      : multilabel_(model.output().is_multilabel()) {
    const MaskCoding coding =
        multilabel_ ? MaskCoding::black_and_white() : MaskCoding::of(model, outputs.mask_values);
    for (const fs::path& path : mask_paths(item, model))
      masks_.emplace_back(item.input, image, data::NoData(image, model.image_format).is_possible(),
                          path, coding);
    const int64_t classes = std::ssize(model.classes);
    if (outputs.logits) logits_.emplace(item.with(kLogits), classes, seen);
    if (outputs.probabilities)
      probabilities_.emplace(item.with(kProbabilities), classes, image.extent);
    if (outputs.overlay) {
      picture_ = data::to_picture(data::to_levels(data::open_image(item.input, item.pages),
                                                  model.image_format, item.input));
      if (picture_->info().extent != image.extent)
        throw InputError("{}: the file changed while it was being read", item.input.string());
      overlay_ = data::png_writer(item.with(kOverlay), picture_->info());
    }
  }

  void take(const Piece& piece) override {
    if (logits_ && !piece.logits.empty()) logits_->write_rows(piece.logits);
    if (probabilities_ && !piece.probabilities.empty())
      probabilities_->write_rows(piece.probabilities);
    if (piece.labels.empty()) return;
    const int64_t width = piece.extent.w;
    const int64_t channels = std::ssize(masks_);
    std::vector<std::byte> row(3 * width);
    std::vector<uint8_t> shown(width);
    for (int64_t y = 0; y < piece.extent.h; ++y) {
      const uint8_t* labels = &piece.labels[y * width * channels];
      const auto no_data = piece.no_data.empty()
                               ? std::span<const uint8_t>()
                               : std::span(piece.no_data).subspan(y * width, width);
      for (int64_t c = 0; c < channels; ++c) masks_[c].write_row(labels + c, channels, no_data);
      if (!overlay_) continue;
      std::copy_n(picture_->next_row(), row.size(), row.begin());
      for (int64_t c = 0; c < channels; ++c) {
        for (int64_t x = 0; x < width; ++x) {
          const uint8_t label = labels[x * channels + c];
          shown[x] = multilabel_ ? (label != 0 ? c + 1 : 0) : (label != kIgnoredLabel ? label : 0);
        }
        data::tint(shown, row);
      }
      overlay_->write_row(row.data());
    }
  }

 private:
  bool multilabel_;
  std::vector<MaskFile> masks_;
  std::optional<NpyWriter> logits_, probabilities_;
  data::Rows picture_;
  std::unique_ptr<data::RowWriter> overlay_;
};

class MaskWriter final : public Writer {
 public:
  MaskWriter(const ModelInfo& model, const Outputs& outputs) : model_(model), outputs_(outputs) {}

  std::vector<fs::path> paths(const WorkItem& item) const override {
    std::vector<fs::path> all = mask_paths(item, model_);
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
