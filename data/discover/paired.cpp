#include "data/discover/paired.h"

#include "core/error.h"
#include "data/discover/pairing.h"

namespace unet::data {
namespace {

Layout locate(const DataOptions& options) {
  if (options.images.empty() != options.targets.empty())
    throw InputError("--images and --targets go together");
  if (options.valid_images.empty() != options.valid_targets.empty())
    throw InputError("--valid-images and --valid-targets go together");
  Layout layout = options.images.empty() ? recognize_layout(options.root)
                                         : Layout{{options.images, options.targets}};
  if (!options.valid_images.empty()) layout.valid = {options.valid_images, options.valid_targets};
  return layout;
}

}  // namespace

bool has_pairs(const DataOptions& options) {
  return options.images.empty() ? has_layout(options.root) : !options.targets.empty();
}

void find_pairs(const DataOptions& options, Dataset& dataset, const Notice& warn) {
  const Layout layout = locate(options);
  dataset.train = pair_files(layout.train, dataset.faults, warn);
  if (dataset.train.empty() && !dataset.faults.empty()) throw BadFiles(dataset.faults);
  if (dataset.train.empty())
    throw InputError("{}: no images have a mask", layout.train.images.string());
  if (layout.valid) dataset.valid = pair_files(*layout.valid, dataset.faults, warn);
  dataset.has_valid_folder = layout.valid.has_value();
}

}  // namespace unet::data
