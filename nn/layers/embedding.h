#pragma once

#include "nn/layers/module.h"

namespace unet {

/// A table with a row for each id.
class Embedding : public Module {
 public:
  struct Options {
    int64_t num_embeddings;
    int64_t embedding_dim;
    int64_t padding_idx = -1;  ///< Its row starts like the others, and gets no gradient.
    Init init{Init::kNormal, 1};
  };

  explicit Embedding(const Options& options);

  /// ids: I64 [N, H, W, 1].
  Tensor forward(const Tensor& ids) const { return forward(ids, weight()); }
  /// With something made of weight() in its place, such as by row_dropout().
  Tensor forward(const Tensor& ids, const Tensor& table) const;

  /// linear() takes it too, which ties the two.
  const Tensor& weight() const { return weight_.operand; }

 private:
  Parameter weight_;
  int64_t padding_idx_;
};

}  // namespace unet
