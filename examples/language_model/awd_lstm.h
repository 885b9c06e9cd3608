#pragma once

#include <unet/train.h>

#include <cstdint>
#include <vector>

namespace lm {

struct Sizes {
  int64_t embedding = 400;
  int64_t hidden = 1152;
  int64_t layers = 3;
};

/// fastai's AWD_LSTM with its LinearDecoder, whose weight is the embedding. Each LSTM is a group of
/// parameters, and the embedding with the decoder's bias is the last.
class AwdLstm : public unet::Module {
 public:
  /// The hidden and cell states that go from one batch to the next, for each layer.
  using State = std::vector<unet::LstmState>;

  /// What a step's dropouts draw from. Neither depends on how the rows are divided over the ranks.
  struct Seeds {
    unet::Tensor rows;     ///< One for each row of the batch.
    unet::Tensor weights;  ///< One in all.
  };

  struct Output {
    unet::Tensor raw;      ///< The last LSTM's.
    unet::Tensor dropped;  ///< The same after its dropout.
  };

  AwdLstm(int64_t vocab_size, const Sizes& sizes, float drop_mult = 0);

  int groups() const { return static_cast<int>(rnns_.size()) + 1; }
  State zero_state(unet::Context& context, int64_t rows) const;

  /// tokens: [rows, 1, time, 1]. It overwrites `state` with the state after them.
  Output encode(const unet::Tensor& tokens, const State& state, const Seeds& seeds = {}) const;
  /// The logits of each next token.
  unet::Tensor decode(const unet::Tensor& features) const;

 private:
  unet::Child<unet::Embedding> embedding_;
  std::vector<const unet::Lstm*> rnns_;
  unet::Parameter decoder_bias_;
  float drop_mult_;
};

/// These rows' share of the activation regularisation (AR) and its temporal form (TAR), for a batch
/// of `batch_size` rows in all.
unet::Tensor penalties(const AwdLstm::Output& output, int64_t batch_size);

}  // namespace lm
