#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "nn/weights/model_file.h"
#include "tools/predict/inference.h"

namespace unet::tools {

/// What unet_predict writes for an image, besides its result.
struct Outputs {
  bool logits = false;
  bool probabilities = false;
  bool overlay = false;
  bool objects = false;
  bool mask_values = false;  ///< The mask holds what the training masks did, and not the classes.
};

/// One image to be predicted.
struct WorkItem {
  std::filesystem::path input;
  std::string name;  ///< With one INPUT, from there on; with several, as named.
  std::filesystem::path png;
  std::filesystem::path out;  ///< The folder that it is in or below.
  data::Pages pages;

  /// Another of its files, such as ".npy".
  std::filesystem::path with(const char* extension) const {
    return std::filesystem::path(png).replace_extension(extension);
  }
  /// Its PNG, in a folder of its own at the top.
  std::filesystem::path below(const std::filesystem::path& folder) const {
    return out / folder / png.lexically_relative(out);
  }
};

/// Turns one kind of output into files. Each appears once it is whole.
class Writer : Immovable {
 public:
  virtual ~Writer() = default;

  /// All that an item gets, but for the TIFF that only some do.
  virtual std::vector<std::filesystem::path> paths(const WorkItem& item) const = 0;
  virtual bool writes_tiff(const data::RasterInfo& /*image*/) const { return false; }

  /// As InferenceJob::receiver.
  virtual std::unique_ptr<Receiver> receiver(size_t index, const WorkItem& item,
                                             const data::RasterInfo& image, Extent seen) = 0;
  /// After the last image. It returns such words as "masks to DIR".
  virtual std::string finish(const std::filesystem::path& out) = 0;
};

// The arguments must outlive them.
std::unique_ptr<Writer> mask_writer(const ModelInfo& model, const Outputs& outputs);
/// All that `masks` writes, and the objects.
std::unique_ptr<Writer> object_writer(std::unique_ptr<Writer> masks, const ModelInfo& model,
                                      size_t images);
std::unique_ptr<Writer> image_writer(const ModelInfo& model, const Outputs& outputs);
std::unique_ptr<Writer> class_table_writer(const ModelInfo& model, const Outputs& outputs,
                                           size_t images);

}  // namespace unet::tools
