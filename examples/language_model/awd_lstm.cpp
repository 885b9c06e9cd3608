#include "awd_lstm.h"

#include "vocab.h"

namespace lm {
namespace {

using namespace unet;

// The dropouts' chances, before drop_mult.
constexpr float kEmbedDrop = 0.02F;
constexpr float kInputDrop = 0.25F;
constexpr float kWeightDrop = 0.2F;
constexpr float kHiddenDrop = 0.15F;
constexpr float kOutputDrop = 0.1F;

constexpr float kArWeight = 2;
constexpr float kTarWeight = 1;

/// fastai's WeightDropout wraps each LSTM, and takes one of its weights over.
const KeyMap kWrappedNames{{"weight_hh_l0", "weight_hh_l0_raw"},
                           {"weight_ih_l0", "module.weight_ih_l0"},
                           {"bias_ih_l0", "module.bias_ih_l0"},
                           {"bias_hh_l0", "module.bias_hh_l0"}};

}  // namespace

AwdLstm::AwdLstm(int64_t vocab_size, const Sizes& sizes, float drop_mult)
    : embedding_(*this, "0.encoder",
                 {vocab_size, sizes.embedding, Vocab::kPadding, {Init::kUniform, 0.1}}),
      decoder_bias_{Parameter::kBias, {vocab_size}, Init::constant(0)},
      drop_mult_(drop_mult) {
  for (int layer = 0; layer < sizes.layers; ++layer) {
    const Lstm::Options options{layer == 0 ? sizes.embedding : sizes.hidden,
                                layer + 1 == sizes.layers ? sizes.embedding : sizes.hidden};
    rnns_.push_back(
        &adopt(fmt::format("0.rnns.{}", layer), std::make_unique<Lstm>(options), kWrappedNames));
    rnns_.back()->set_group(layer);
  }
  declare("1.decoder.bias", decoder_bias_);
  decoder_bias_.group = groups() - 1;
  embedding_.set_group(groups() - 1);
}

AwdLstm::State AwdLstm::zero_state(Context& context, int64_t rows) const {
  State state;
  for (const Lstm* rnn : rnns_) state.push_back(rnn->zero_state(context, rows));
  return state;
}

AwdLstm::Output AwdLstm::encode(const Tensor& tokens, const State& state,
                                const Seeds& seeds) const {
  uint64_t draw = 0;  // Each dropout has its own.
  Tensor x = embedding_(
      tokens, row_dropout(embedding_.weight(), seeds.weights, kEmbedDrop * drop_mult_, draw++));

  for (size_t layer = 0; layer < rnns_.size(); ++layer) {
    x = channel_dropout(x, seeds.rows, (layer == 0 ? kInputDrop : kHiddenDrop) * drop_mult_,
                        draw++);
    LstmWeights weights = rnns_[layer]->weights();
    weights.weight_hh =
        weight_dropout(weights.weight_hh, seeds.weights, kWeightDrop * drop_mult_, draw++);

    const LstmResult result = lstm(x, weights, state[layer]);
    assign(state[layer].hidden, result.state.hidden);
    assign(state[layer].cell, result.state.cell);
    x = result.output;
  }
  return {x, channel_dropout(x, seeds.rows, kOutputDrop * drop_mult_, draw)};
}

Tensor AwdLstm::decode(const Tensor& features) const {
  return linear(features, embedding_.weight(), decoder_bias_.operand, decoder_bias_.dims[0]);
}

Tensor penalties(const AwdLstm::Output& output, int64_t batch_size) {
  const int64_t steps = output.raw.shape().w;
  const auto per_element = [&](float weight, int64_t length) {
    return weight / static_cast<float>(batch_size * length * output.raw.channels());
  };
  Tensor ar = squared_error(output.dropped, {}, per_element(kArWeight, steps));
  if (steps == 1 || batch_size == 1) return ar;  // fastai has no TAR for a single row either.
  const Tensor later = narrow(output.raw, Axis::kTime, 1, steps - 1);
  const Tensor earlier = narrow(output.raw, Axis::kTime, 0, steps - 1);
  return add_losses(ar, squared_error(later, earlier, per_element(kTarWeight, steps - 1)));
}

}  // namespace lm
