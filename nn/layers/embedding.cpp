#include "nn/layers/embedding.h"

#include "nn/ops/sequence/embedding.h"

namespace unet {

Embedding::Embedding(const Options& options)
    : weight_(Parameter::matrix(options.num_embeddings, options.embedding_dim, options.init)),
      padding_idx_(options.padding_idx) {
  declare("weight", weight_);
}

Tensor Embedding::forward(const Tensor& ids, const Tensor& table) const {
  return embedding(ids, table, weight_.dims[0], padding_idx_);
}

}  // namespace unet
