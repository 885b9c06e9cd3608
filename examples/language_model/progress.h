#pragma once

#include <unet/train.h>

#include <cstdint>
#include <string>

#include "awd_lstm.h"

namespace lm {

/// How far a run has come: its part of a checkpoint.
struct Progress {
  int64_t epoch = 0;  ///< Those that are done.
  // Of the next one:
  int64_t step = 0;
  double loss_sum = 0;
  double seconds = 0;
  AwdLstm::State state;  ///< This rank's rows of it.

  std::string history = "epoch,train_loss,valid_loss,perplexity,seconds,tokens_per_second\n";

  /// With every rank's rows, so that any number of ranks can go on from it. Collective.
  unet::StateDict gather(const unet::Rank& rank, int64_t batch_size) const;
  /// `state` must have its shapes already.
  void restore(const unet::StateDict& saved, unet::Interval rows);
};

}  // namespace lm
