#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "core/image/class_list.h"
#include "core/notice.h"
#include "nn/models/network.h"
#include "nn/train/options.h"
#include "nn/weights/state.h"

namespace unet {

/// Where a run's initial weights come from, as `--init` and `--pretrained` say.
struct WeightSource {
  enum Kind : uint8_t { kRandom, kEncoderFile, kEncoderOnHub, kWholeModel };

  Kind kind = kRandom;
  std::string name;  ///< A path or a hub id.
  std::string option = "--pretrained";

  /// Makes no request, and a named file need not be there.
  static WeightSource choose(const std::filesystem::path& init, const std::string& pretrained,
                             const Architecture& architecture);

  static WeightSource of(const TrainOptions& options) {
    return choose(options.init, options.volumes ? "none" : options.pretrained, options.encoder());
  }
  /// The same for the feature loss's network. An empty text is the hub's.
  static WeightSource for_features(const std::string& text);

  /// For a summary, such as "random weights".
  std::string describe() const;

  /// Throws InputError if it names a file that is missing.
  void require_file() const;

  /// Tells one source from another, wherever its file has moved. Empty if that file is missing.
  std::string fingerprint() const;

  /// The file, if there is one: from the hub only if it is cached or `download` is set.
  std::optional<std::filesystem::path> locate(bool download, const Notice& note) const;
};

/// The file that `--init` means: itself, or the one in a run's folder, in nnU-Net's results folder
/// or in a fold of that. Throws InputError if nnU-Net's has several folds.
std::filesystem::path initial_model_file(const std::filesystem::path& init);

/// Such a file, with a model's metadata if it has any, or has nnU-Net's plans beside it.
std::unique_ptr<SafetensorsReader> open_initial_model(const std::filesystem::path& file);

/// A source whose header has been checked against a model.
class InitialWeights {
 public:
  InitialWeights(WeightSource::Kind kind, const std::optional<std::filesystem::path>& file,
                 const Network::Options& network, const Notice& warn,
                 const ClassList& classes = {});

  /// The part of that check which needs no data: `network` may have any bands and outputs.
  static void check_early(WeightSource::Kind kind, const std::filesystem::path& file,
                          Network::Options network);

  /// Draws whatever the file does not supply.
  void load(const ParameterStore& store, uint64_t seed) const;

 private:
  /// False if the file names no classes, or if the layer is to be taken as it is.
  bool match_classes(const ClassList& classes, const Notice& warn);

  std::unique_ptr<SafetensorsReader> file_;
  KeyMap keys_;
  std::string head_prefix_;
  std::vector<int64_t> sources_;  // For each class, the file's of that name or −1. Empty: by keys_.
};

}  // namespace unet
