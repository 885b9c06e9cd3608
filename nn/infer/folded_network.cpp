#include "nn/infer/folded_network.h"

#include "core/error.h"
#include "nn/weights/matching.h"

namespace unet {

FoldedNetwork::FoldedNetwork(Context& context, const ModelInfo& info,
                             const FoldedNetwork* shared_weights)
    : info_(info),
      network_(Network::make(info_.network())),
      store_(context, *network_, ParameterStore::Use::kInference,
             shared_weights != nullptr ? &shared_weights->store_ : nullptr) {
  for (const auto& [name, module] : network_->modules()) module->use_folded_weights();
}

void FoldedNetwork::load(const SafetensorsReader& file) {
  load_state(store_, 0, &file, match_own_model(file, info_, *network_));
  for (const auto& [name, module] : network_->modules()) module->fold_weights();
  store_.refresh_half_weights();
  store_.context().stream().synchronize();  // Borrowers have streams of their own.
}

KeyMap match_own_model(const SafetensorsReader& file, const ModelInfo& info,
                       const Network& network) {
  ModelMatch match = match_model(file, network, info.architecture);
  if (match.other_outputs != 0) {
    throw InputError("{}: corrupt: it names {} classes, but its last layer has {}", file.name(),
                     info.classes.size(), match.other_outputs);
  }
  return std::move(match.keys);
}

}  // namespace unet
