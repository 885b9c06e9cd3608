#include "setup.h"

#include "text_file.h"

namespace lm {
namespace {

using namespace unet;

Sizes choose_sizes(const TrainOptions& options, const std::optional<SavedModel>& init) {
  const Sizes known = init ? init->sizes : Sizes();
  const auto choose = [&](const char* option, std::optional<int64_t> given, int64_t other) {
    if (init && given && *given != other)
      throw InputError("{} is {}, but --init has {}; leave it out", option, *given, other);
    return given.value_or(other);
  };
  Sizes sizes{choose("--embedding", options.embedding, known.embedding), known.hidden,
              choose("--layers", options.layers, known.layers)};
  // A single LSTM is as wide as the embedding.
  sizes.hidden =
      sizes.layers > 1 ? choose("--hidden", options.hidden, known.hidden) : sizes.embedding;
  return sizes;
}

Tokens choose_tokens(const TrainOptions& options, const std::optional<SavedModel>& init) {
  if (options.tokens) return tokens_named(*options.tokens);
  return init ? init->tokens.value_or(Tokens::kFastai) : Tokens::kFastai;
}

void require_a_batch(const Corpus& corpus, int64_t batch_size) {
  if (corpus.tokens() > batch_size) return;
  throw InputError(
      "{} is shorter than a batch: it has {} tokens, and --batch-size {} needs {}; add "
      "text, or lower that",
      corpus.path().string(), corpus.tokens(), batch_size, batch_size + 1);
}

std::string identity_of(const Corpus& corpus, const Vocab& vocab) {
  const std::vector<int32_t> ids = corpus.ids(vocab);
  return fmt::format("{} tokens in {} files ({})", ids.size(), corpus.documents(),
                     fingerprint({reinterpret_cast<const char*>(ids.data()), 4 * ids.size()}));
}

/// The percentage of its tokens that the vocabulary lacks.
double unknown_share(const Corpus& corpus, const Vocab& vocab) {
  int64_t unknown = 0;
  for (const auto& [token, count] : corpus.counts()) unknown += vocab.find(token) ? 0 : count;
  return 100.0 * static_cast<double>(unknown) / static_cast<double>(corpus.tokens());
}

}  // namespace

Setup::Setup(const TrainOptions& options)
    : init(options.init.empty() ? std::nullopt : std::optional<SavedModel>(options.init)),
      sizes(choose_sizes(options, init)),
      tokens(choose_tokens(options, init)),
      train(options.text, "train", tokens),
      valid(options.text, "valid", tokens),
      vocab(Vocab::of(train.counts(), options.min_freq, options.max_vocab)) {
  for (const Corpus* corpus : {&train, &valid}) require_a_batch(*corpus, options.batch_size);

  const auto text = [](const auto& value) { return fmt::format("{}", value); };
  settings = {{"--tokens", name_of(tokens)},
              {"--min-freq", text(options.min_freq)},
              {"--max-vocab", text(options.max_vocab)},
              {"--embedding", text(sizes.embedding)},
              {"--hidden", text(sizes.hidden)},
              {"--layers", text(sizes.layers)},
              {"--drop-mult", text(options.drop_mult)},
              {"--batch-size", text(options.batch_size)},
              {"--seq-len", text(options.seq_len)},
              {"--freeze-epochs", text(options.freeze_epochs)},
              {"--lr", options.lr},
              {"--wd", text(options.weight_decay)},
              {"--clip-grad", text(options.max_grad_norm)},
              {"--seed", text(options.seed)},
              {"the training text", identity_of(train, vocab)},
              {"the validation text", identity_of(valid, vocab)},
              {"the vocabulary", fingerprint(vocab.text())}};
}

void Setup::describe(const Rank& rank) const {
  for (const Corpus* corpus : {&train, &valid}) {
    const double unknown = unknown_share(*corpus, vocab);
    rank.log(fmt::format("{}: {} tokens, {:.1f}% unknown", corpus->path().string(),
                         corpus->tokens(), unknown));
    if (unknown > 50)
      rank.log("warning: most of them become xxunk, which flatters the loss; see --min-freq");
  }
  if (!init) return;
  if (!init->vocab) {
    rank.log(
        "warning: there is no vocab.txt beside --init, so its rows are taken to be this text's");
    return;
  }
  int64_t known = 0;
  for (int64_t id = 0; id < vocab.size(); ++id) known += init->vocab->find(vocab.token(id)) ? 1 : 0;
  rank.log(fmt::format("--init knows {} of the vocabulary's {} tokens", known, vocab.size()));
}

}  // namespace lm
