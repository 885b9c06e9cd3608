#pragma once

#include <span>
#include <vector>

#include "data/image/raster.h"
#include "data/item.h"
#include "nn/objects/object_finder.h"
#include "nn/weights/model_file.h"

namespace unet::tools {

/// An item's truth at its image's size, a row at a time, as the decisions of a perfect model.
/// Ignored pixels have no data.
class TrueObjects {
 public:
  TrueObjects(const data::Item& item, const ModelInfo& model, const MaskReading& reading,
              Extent image);

  /// W × layers.
  std::span<const Decision> next_row();
  /// After the last row.
  ObjectMap finish() { return finder_.finish(); }

 private:
  const ModelInfo& model_;
  data::Rows rows_;
  ObjectFinder finder_;
  std::vector<Decision> decisions_;
  std::vector<uint32_t> identities_;  // Empty unless the objects are numbered.
};

}  // namespace unet::tools
