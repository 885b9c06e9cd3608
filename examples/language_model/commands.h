// What the program does. main.cpp says what each option means.
#pragma once

#include <unet/train.h>

#include <cstdint>
#include <optional>
#include <string>

namespace lm {

struct TrainOptions {
  std::string text, out, init;
  std::optional<std::string> tokens;
  int64_t min_freq = 3;
  int64_t max_vocab = 60'000;

  std::optional<int64_t> embedding, hidden, layers;
  float drop_mult = 1;

  int64_t batch_size = 64;
  int64_t seq_len = 72;
  int64_t epochs = 10;
  int64_t freeze_epochs = 0;
  std::string lr;
  double weight_decay = 0.01;
  double max_grad_norm = 0;
  uint64_t seed = 42;

  bool resume = false;
  int64_t checkpoint_every = 500;
  bool no_graph = false;
};

struct GenerateOptions {
  std::string run, prompt;
  int64_t words = 40;
  double temperature = 0.75;
  uint64_t seed = 42;
};

void train(unet::Rank& rank, const TrainOptions& options);
void generate(unet::Context& context, const GenerateOptions& options);

}  // namespace lm
