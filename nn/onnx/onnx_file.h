#pragma once

#include <filesystem>
#include <optional>
#include "core/error.h"
#include "nn/weights/model_file.h"

namespace unet {

/// A network whose ops depend on the size of its input.
class NeedsFixedSize : public InputError {
 public:
  using InputError::InputError;
};

/// Writes a graph from normalised N × C × H × W floats to the logits, for any size unless `size`
/// fixes it. Norms are folded into the convolutions, and enlarging is part of the graph. Throws
/// InputError if the network has an op that ONNX lacks.
///
/// A model of volumes takes its patches, as N × C × D × H × W unless it is 2-D, and no `size`.
void save_onnx(const std::filesystem::path& path, const SafetensorsReader& model,
               const ModelInfo& info, std::optional<Extent> size);

}  // namespace unet
