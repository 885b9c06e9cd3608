#include <algorithm>
#include <cmath>
#include <cstdio>
#include <limits>
#include <numeric>

#include "commands.h"
#include "saved_model.h"

namespace lm {
namespace {

using namespace unet;

/// Draws a token by the softmax of logits / temperature, or at 0 takes the likeliest. `uniform` is
/// in [0, 1).
int64_t sample(std::vector<float> logits, const Vocab& vocab, double temperature, double uniform) {
  for (int64_t id = 0; id < vocab.size(); ++id) {
    if (!std::isfinite(logits[id])) throw Error("the model's logits are NaN or infinite");
    if (id == Vocab::kUnknown || id == Vocab::kPadding || vocab.token(id) == Vocab::kFiller)
      logits[id] = std::numeric_limits<float>::lowest();
  }
  const auto likeliest = std::ranges::max_element(logits);
  if (temperature == 0) return likeliest - logits.begin();

  std::vector<double> below(logits.size());
  std::transform_inclusive_scan(logits.begin(), logits.end(), below.begin(), std::plus(),
                                [&](double x) { return std::exp((x - *likeliest) / temperature); });
  return std::ranges::upper_bound(below, uniform * below.back()) - below.begin();
}

}  // namespace

void generate(Context& context, const GenerateOptions& options) {
  const SavedModel saved(options.run);
  if (!saved.vocab) {
    throw InputError("there is no vocab.txt beside {}; put its vocabulary there, a token a line",
                     saved.weights.source);
  }
  const Vocab& vocab = *saved.vocab;
  const Tokens kind = saved.tokens.value_or(Tokens::kFastai);

  std::vector<std::string> tokens;
  std::vector<int64_t> unread;
  tokenize(options.prompt, kind, [&](const std::string& token) {
    if (!vocab.find(token))
      std::fprintf(stderr, "warning: %s is not in the vocabulary\n", token.c_str());
    tokens.push_back(token);
    unread.push_back(vocab.id(token));
  });
  if (unread.empty()) throw InputError("--prompt is empty, and this model needs a first token");

  const AwdLstm model(vocab.size(), saved.sizes);
  const ParameterStore store(context, model, ParameterStore::Use::kInference);
  load_state_dict(store, saved.weights);
  const AwdLstm::State state = model.zero_state(context, 1);
  const Random random(options.seed);

  for (int64_t word = 0; word < options.words; ++word) {
    const int64_t length = std::ssize(unread);
    const Tensor features = model.encode(to_tensor(context, {1, 1, length, 1}, unread), state).raw;
    const Tensor logits = model.decode(narrow(features, Axis::kTime, length - 1, 1));
    unread = {sample(to_vector(logits), vocab, options.temperature, random.uniform(word))};
    tokens.push_back(vocab.token(unread[0]));
  }
  std::puts(detokenize(tokens, kind).c_str());
}

}  // namespace lm
