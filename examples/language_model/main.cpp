// fastai's AWD-LSTM language model, on libunet's public headers alone:
//   language_model train TEXT --out RUN --devices 0,1
//   language_model generate RUN --prompt "The city of"

#include <CLI/CLI.hpp>

#include <cstdio>

#include "commands.h"
#include "text_file.h"

namespace {

/// Unlike CLI11's own, it refuses NaN.
CLI::Validator between(double min, double max) {
  const std::string range = fmt::format("a number from {} to {}", min, max);
  return {[=](const std::string& text) {
            double value = 0;
            const bool fits =
                CLI::detail::lexical_cast(text, value) && value >= min && value <= max;
            return fits ? "" : fmt::format("expected {}, got {}", range, text);
          },
          ""};
}

template <class Number>
void add_number(CLI::App& app, const char* name, Number& variable, double min, double max,
                const char* help) {
  app.add_option(name, variable, help)->check(between(min, max))->capture_default_str();
}

void add_size(CLI::App& app, const char* name, std::optional<int64_t>& variable, double max,
              const char* help) {
  app.add_option(name, variable, help)->check(between(1, max));
}

void add_tokens(CLI::App& app, std::optional<std::string>& tokens) {
  app.add_option("--tokens", tokens, "How to split the text: fastai (the default) or spaces")
      ->check(CLI::IsMember({"fastai", "spaces"}));
}

void add_devices(CLI::App& app, unet::RankOptions& ranks, const char* help) {
  app.add_option("--devices", ranks.devices, help)->capture_default_str();
  app.add_option("--precision", ranks.precision, "auto, fp32, tf32, fp16 or bf16");
  app.add_option("--threads", ranks.threads, "CPU threads of each process")
      ->check(between(1, 1024));
}

void add_train_options(CLI::App& app, lm::TrainOptions& o, unet::RankOptions& ranks) {
  app.add_option("TEXT", o.text, "A folder with train.txt and valid.txt, or train/ and valid/")
      ->required();
  app.add_option("--out", o.out, "The run's folder")
      ->required()
      ->check([](const std::string& text) { return text.empty() ? "it is empty" : ""; });
  app.add_option("--init", o.init, "Fine-tune this run or file of weights");
  add_tokens(app, o.tokens);
  add_number(app, "--min-freq", o.min_freq, 1, 1e9, "Tokens that occur less often become xxunk");
  add_number(app, "--max-vocab", o.max_vocab, 10, 1e7, "The most tokens in the vocabulary");

  add_size(app, "--embedding", o.embedding, 16384,
           "The width of a token's embedding. Default: 400");
  add_size(app, "--hidden", o.hidden, 16384, "The width between the LSTMs. Default: 1152");
  add_size(app, "--layers", o.layers, 7, "The number of LSTMs. Default: 3");
  add_number(app, "--drop-mult", o.drop_mult, 0, 3.9, "Multiplies all five dropouts");

  add_number(app, "--batch-size", o.batch_size, 1, 1e6,
             "Sequences in a batch, in total over all devices");
  add_number(app, "--seq-len", o.seq_len, 1, 1e6, "Tokens in a sequence");
  add_number(app, "--epochs", o.epochs, 0, 1e6, "The number of epochs, as one cycle");
  add_number(app, "--freeze-epochs", o.freeze_epochs, 0, 1e6,
             "First train this many epochs with frozen LSTMs, as fastai's fine_tune does");
  app.add_option(
      "--lr", o.lr,
      "The peak learning rate: F, LOW:HIGH or :HIGH. Default: 1e-3, or 2e-3 with --freeze-epochs");
  add_number(app, "--wd", o.weight_decay, 0, 10, "Weight decay");
  add_number(app, "--clip-grad", o.max_grad_norm, 0, 1e9,
             "Clip the gradient's norm to this; 0 turns clipping off");
  add_number(app, "--seed", o.seed, 0, 1e18, "Seeds the weights, the dropouts and the shuffling");

  app.add_flag("--resume", o.resume, "Continue from the checkpoint, or start if there is none");
  add_number(app, "--checkpoint-every", o.checkpoint_every, 1, 1e9,
             "Save a checkpoint every so many steps, and after each epoch");
  add_devices(app, ranks, "auto, GPUs such as 0,1, cpu, or cpu,cpu for two CPU ranks");
  app.add_flag("--no-graph", o.no_graph, "Do not replay steps as CUDA graphs");
  add_number(app, "--timeout", ranks.timeout_seconds, 1, 1e7, "Seconds to wait for another rank");
  app.add_option("--port", ranks.port, "Where rank 0 listens, in a run on several machines")
      ->check(between(1, 65535));
}

void add_generate_options(CLI::App& app, lm::GenerateOptions& o, unet::RankOptions& ranks) {
  app.add_option("RUN", o.run, "A run's folder, or a file of weights beside its vocab.txt")
      ->required();
  app.add_option("--prompt", o.prompt, "The text to continue")->required();
  add_number(app, "--words", o.words, 0, 1e6, "Tokens to add");
  add_number(app, "--temperature", o.temperature, 0, 100,
             "Lower values favour likely tokens; 0 always takes the likeliest");
  add_number(app, "--seed", o.seed, 0, 1e18, "Each seed gives a different text");
  add_devices(app, ranks, "cpu, or a GPU such as 0");
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Trains and runs fastai's AWD-LSTM language model.", "language_model");
  app.require_subcommand(1)->option_defaults()->take_last();

  lm::TrainOptions training;
  unet::RankOptions training_ranks;
  CLI::App& train = *app.add_subcommand("train", "Train or fine-tune a model");
  add_train_options(train, training, training_ranks);

  lm::GenerateOptions generating;
  unet::RankOptions one_rank{.devices = "cpu"};
  CLI::App& generate = *app.add_subcommand("generate", "Continue a prompt");
  add_generate_options(generate, generating, one_rank);

  std::string file;
  CLI::App& tokenize = *app.add_subcommand("tokenize", "Print a file's tokens, one a line");
  tokenize.add_option("FILE", file, "A document")->required();
  add_tokens(tokenize, training.tokens);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    std::fprintf(stderr, "error: %s (see --help)\n", error.what());
    return 2;
  }

  return run_ranks(argc, argv, train ? training_ranks : one_rank, [&](unet::Rank& rank) {
    if (train) return lm::train(rank, training);
    rank.on_root([&] {
      if (generate) return lm::generate(rank.context(), generating);
      lm::tokenize_file(file, lm::tokens_named(training.tokens.value_or("fastai")),
                        [](const std::string& token) { std::puts(token.c_str()); });
    });
  });
}
