#pragma once

#include <filesystem>
#include <memory>
#include "nn/weights/model_file.h"
#include "tools/predict/inference.h"

namespace unet::tools {

/// A piece of a restored image as levels: its normalisation undone, clipped and rounded.
data::Raster restored_levels(const Piece& piece, const Normalization& normalization, bool wide);

/// Whether a PNG cannot hold all of an image's restoration, so that there is a TIFF beside it.
bool needs_tiff(const ModelInfo& model, const data::RasterInfo& image);

/// Writes a restored image to `png`, and perhaps a TIFF and the raw outputs beside it.
std::unique_ptr<Receiver> restored_files(const std::filesystem::path& png, bool with_logits,
                                         const ModelInfo& model, const data::RasterInfo& image);

}  // namespace unet::tools
