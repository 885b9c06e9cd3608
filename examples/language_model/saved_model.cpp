#include "saved_model.h"

#include <algorithm>

#include "text_file.h"

namespace lm {
namespace {

using namespace unet;
namespace fs = std::filesystem;

const std::string kEmbedding = "0.encoder.weight";
const std::string kTiedInEncoder = "0.encoder_dp.emb.weight";
const std::string kTiedInDecoder = "1.decoder.weight";
const std::string kBias = "1.decoder.bias";

std::string recurrent_weight(int64_t layer) {
  return fmt::format("0.rnns.{}.weight_hh_l0_raw", layer);
}

/// In the order of fastai's state dict, by which its load_pretrained goes.
StateDict with_fastai_keys(const StateDict& own) {
  StateDict all;
  const auto add = [&](const std::string& from, const std::string& name) {
    all.tensors.emplace_back(own.at(from)).name = name;
  };
  add(kEmbedding, kEmbedding);
  add(kEmbedding, kTiedInEncoder);
  for (int64_t layer = 0; own.contains(recurrent_weight(layer)); ++layer) {
    for (const char* part :
         {"weight_hh_l0_raw", "module.weight_ih_l0", "module.bias_ih_l0", "module.bias_hh_l0"}) {
      const std::string name = fmt::format("0.rnns.{}.{}", layer, part);
      add(name, name);
    }
  }
  add(kEmbedding, kTiedInDecoder);
  add(kBias, kBias);
  return all;
}

Sizes sizes_in(const StateDict& weights) {
  const auto columns = [&](const std::string& name) {
    const HostTensor& matrix = weights.at(name);
    if (matrix.dims.size() != 2 || matrix.values.empty())
      throw InputError("{}: {} is not a matrix", weights.source, name);
    return matrix.dims[1];
  };
  Sizes sizes{columns(kEmbedding), columns(recurrent_weight(0)), 1};
  while (weights.contains(recurrent_weight(sizes.layers))) ++sizes.layers;
  return sizes;
}

void drop_copies(StateDict& weights) {
  for (const std::string& name : {kTiedInEncoder, kTiedInDecoder}) {
    if (weights.contains(name) && weights.at(name).values != weights.at(kEmbedding).values) {
      throw InputError("{}: {} differs from {}, and only tied weights are supported",
                       weights.source, name, kEmbedding);
    }
  }
  // Older versions of fastai also saved each recurrent weight after its dropout.
  std::erase_if(weights.tensors, [](const HostTensor& tensor) {
    return tensor.name == kTiedInEncoder || tensor.name == kTiedInDecoder ||
           tensor.name.ends_with(".module.weight_hh_l0");
  });
}

HostTensor with_rows_of(const Vocab& other, const Vocab& own, const HostTensor& tensor) {
  const int64_t width = std::ssize(tensor.values) / own.size();
  std::vector<double> mean(width);
  for (int64_t i = 0; i < std::ssize(tensor.values); ++i)
    mean[i % width] += tensor.values[i] / static_cast<double>(own.size());

  HostTensor result{tensor.name, tensor.dims, {}};
  result.dims[0] = other.size();
  for (int64_t id = 0; id < other.size(); ++id) {
    const std::optional<int32_t> row = own.find(other.token(id));
    for (int64_t i = 0; i < width; ++i)
      result.values.push_back(row ? tensor.values[*row * width + i] : static_cast<float>(mean[i]));
  }
  return result;
}

}  // namespace

void save_model(const fs::path& folder, const ParameterStore& store, const Vocab& vocab,
                Tokens tokens) {
  StateDict weights = with_fastai_keys(state_dict(store));
  weights.metadata = {
      {"format", "pt"}, {"tokens", name_of(tokens)}, {"vocab", fingerprint(vocab.text())}};
  write_file(folder / "vocab.txt", vocab.text());
  save_safetensors(folder / "model.safetensors", weights);

  std::erase_if(weights.tensors, [](const HostTensor& one) { return !one.name.starts_with("0."); });
  for (HostTensor& tensor : weights.tensors) tensor.name.erase(0, 2);
  save_safetensors(folder / "encoder.safetensors", weights);
}

SavedModel::SavedModel(const fs::path& path) {
  const fs::path file = is_directory(path) ? path / "model.safetensors" : path;
  weights = load_weights(file);
  if (!weights.contains(kEmbedding) || !weights.contains(kBias)) {
    throw InputError(
        "{}: it is not a whole AWD-LSTM language model; give a run's folder, or its "
        "model.safetensors",
        file.string());
  }
  drop_copies(weights);
  sizes = sizes_in(weights);
  const int64_t rows = weights.at(kEmbedding).dims[0];
  if (weights.at(kBias).dims != std::vector{rows})
    throw InputError("{}: {} does not fit {}", file.string(), kBias, kEmbedding);
  if (weights.metadata.contains("tokens")) tokens = tokens_named(weights.metadata.at("tokens"));

  const fs::path vocab_file = file.parent_path() / "vocab.txt";
  if (!exists(vocab_file)) return;
  vocab = Vocab::read(vocab_file);
  if (vocab->size() != rows) {
    throw InputError(
        "the vocabulary {} has {} tokens, but the weights in {} are for {}; put the "
        "vocab.txt there that they were trained with",
        vocab_file.string(), vocab->size(), file.string(), rows);
  }
  if (weights.metadata.contains("vocab") &&
      weights.metadata.at("vocab") != fingerprint(vocab->text())) {
    throw InputError(
        "the vocabulary {} has other tokens than the weights in {} were trained with; "
        "put their own vocab.txt there",
        vocab_file.string(), file.string());
  }
}

StateDict SavedModel::weights_for(const Vocab& other) const {
  if (!vocab) {
    const int64_t rows = weights.at(kEmbedding).dims[0];
    const auto own = weights.metadata.find("vocab");
    if (rows == other.size() &&
        (own == weights.metadata.end() || own->second == fingerprint(other.text())))
      return weights;
    throw InputError(
        "the weights in {} are for another vocabulary, of {} tokens, than this text's "
        "{}; put theirs beside them as vocab.txt, a token a line",
        weights.source, rows, other.size());
  }
  if (vocab->text() == other.text()) return weights;
  StateDict matched = weights;
  for (HostTensor& tensor : matched.tensors) {
    if (tensor.name == kEmbedding || tensor.name == kBias)
      tensor = with_rows_of(other, *vocab, tensor);
  }
  return matched;
}

}  // namespace lm
