#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>
#include "data/image/raster.h"
#include "data/item.h"
#include "nn/infer/predictor.h"
#include "nn/objects/object_map.h"
#include "nn/weights/model_folder.h"
#include "nn/weights/safetensors.h"
#include "tools/cli/command_line.h"

namespace unet::tools {

// What unet_predict and unet_eval share, so that one scores exactly what the other writes.

struct InferenceOptions {
  Predictor::Options predictor;  ///< Its threads are those of all devices.
  std::string devices = "auto";
  ObjectOptions objects;
  OwnNetwork own_network;  ///< If the program has one.
};

OptionGroup inference_options(InferenceOptions& all);

/// The positional MODEL.
Option model_option(std::filesystem::path& model);

/// Some whole rows of one image's prediction. They come from the top. Where objects are found, each
/// row comes twice: first without its labels, and after the last row with those alone.
struct Piece {
  Extent extent;
  /// Of a mask, with 255 where there is no data. Where classes overlap, each has a channel of 0 and
  /// 255.
  std::vector<uint8_t> labels;
  std::vector<Decision> decisions;  ///< Where objects are found: H × W × layers.
  data::Raster levels;  ///< Of a restored image: 8-bit if its input was, and otherwise 16-bit.
  std::vector<float> probabilities;  ///< C × H × W.
  /// C × H × W: the next rows, if any, of the image as the network saw it. A class always has them,
  /// and is one pixel.
  std::vector<float> logits;
  std::vector<uint8_t> no_data;  ///< 1 where the input has none. Empty if it can lack nothing.
};

/// Takes one image's pieces, on any one thread.
class Receiver : Immovable {
 public:
  virtual ~Receiver() = default;
  virtual void take(const Piece& piece) = 0;
  /// After the last piece, if the job wants them.
  virtual void take_objects(const ObjectMap& /*objects*/) {}
};

std::unique_ptr<Receiver> receiver_of(std::function<void(const Piece&)> take);

/// Passes pieces on, with no result where `no_data` has 1. Each of its pixels covers `scale`² of
/// theirs.
std::unique_ptr<Receiver> with_no_data(std::unique_ptr<Receiver> receiver, data::Rows no_data,
                                       int64_t scale, OutputSpec output);

/// Finds the objects in the pieces' decisions, and makes the labels of those that are kept.
std::unique_ptr<Receiver> with_objects(std::unique_ptr<Receiver> receiver, Extent extent,
                                       const ModelInfo& model, const ObjectOptions& options);

struct InferenceJob {
  std::string label;  ///< For the progress line.
  std::vector<data::ItemFile> inputs;
  bool wants_probabilities = false;
  bool wants_logits = false;
  bool wants_objects = false;
  /// For the input of that index, which the network sees at `seen`.
  std::function<std::unique_ptr<Receiver>(size_t index, const data::RasterInfo& image, Extent seen)>
      receiver;
  /// If set, it gives an input's levels in place of its file.
  std::function<data::Rows(size_t index)> levels;
};

/// Predicts every input, in batches that the devices take in turn. An InputError of an image or of
/// its receiver is printed, and the rest are done. Returns how many were done.
size_t infer(const SafetensorsReader& model, const InferenceOptions& options,
             const InferenceJob& job);

}  // namespace unet::tools
