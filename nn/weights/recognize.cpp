#include "nn/weights/recognize.h"

#include <algorithm>
#include "core/error.h"
#include "core/image/labels.h"
#include "nn/weights/matching.h"

namespace unet {

Network::Options recognize_network(const SafetensorsReader& file) {
  const auto has = [&](std::string_view ending) {
    return std::ranges::any_of(file.entries(),
                               [&](const auto& entry) { return entry.first.ends_with(ending); });
  };
  Network::Options options{.task = file.entries().contains("1.8.weight") ? TaskKind::kClassify
                                                                         : TaskKind::kSegment};
  options.decoder = {has("layers.12.1.weight")        ? Norm::kBatch
                     : has("layers.12.0.weight_g")    ? Norm::kWeight
                     : has("layers.12.0.weight_orig") ? Norm::kSpectral
                                                      : Norm::kNone,
                     false, has("conv2.2.gamma") || has("conv2.3.gamma"),
                     has("segmentation_head.0.weight") ? DecoderKind::kSmp : DecoderKind::kFastai};

  // The likeliest is the one with the most names in common, and its mismatch the one to tell of.
  std::pair<int64_t, int64_t> best{-1, 0};
  Network::Options likeliest;
  for (const Architecture& architecture : architectures()) {
    options.architecture = architecture;
    std::pair<int64_t, int64_t> score{0, 0};
    for (const auto network = Network::make(options);
         const auto& [name, parameter] : network->parameters()) {
      const auto entry = file.entries().find(key_for(file, name));
      score.first += entry != file.entries().end() && entry->second.dims == parameter->dims ? 1 : 0;
      --score.second;
    }
    if (score <= best) continue;
    best = score;
    likeliest = options;
  }
  likeliest.bands = bands_in(file, *Network::make(likeliest)).value_or(likeliest.bands);
  const ModelMatch match =
      match_model(file, *Network::make(likeliest), likeliest.architecture.name);
  if (match.other_outputs != 0) likeliest.outputs = match.other_outputs;
  return likeliest;
}

}  // namespace unet
