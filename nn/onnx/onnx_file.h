#pragma once

#include <filesystem>
#include <optional>
#include "core/shape.h"
#include "nn/weights/safetensors.h"

namespace unet {

/// Writes a graph from normalised N × C × H × W floats to the logits, for any size unless `size`
/// fixes it. Norms are folded into the convolutions, and enlarging is part of the graph.
void save_onnx(const std::filesystem::path& path, const SafetensorsReader& model,
               std::optional<Extent> size);

}  // namespace unet
