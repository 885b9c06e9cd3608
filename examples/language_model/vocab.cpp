#include "vocab.h"

#include <unet/nn.h>

#include <algorithm>

#include "text_file.h"

namespace lm {

Vocab::Vocab(std::vector<std::string> tokens) : tokens_(std::move(tokens)) {
  for (int32_t id = 0; id < size(); ++id) ids_[tokens_[id]] = id;
}

Vocab Vocab::of(std::vector<Count> counts, int64_t min_freq, int64_t max_vocab) {
  const std::vector<std::string> special{"xxunk", "xxpad",  "xxbos", "xxeos", "xxfld",
                                         "xxrep", "xxwrep", "xxup",  "xxmaj"};
  std::vector<std::string> tokens = special;
  std::ranges::stable_sort(counts, std::greater(), &Count::count);
  for (Count& entry : counts) {
    if (entry.count < min_freq || std::ssize(tokens) >= max_vocab) break;
    if (std::ranges::count(special, entry.token) == 0) tokens.push_back(std::move(entry.token));
  }
  tokens.insert(tokens.end(), 8 - tokens.size() % 8, kFiller);
  return Vocab(std::move(tokens));
}

Vocab Vocab::read(const std::filesystem::path& path) {
  std::vector<std::string> tokens;
  tokenize_file(path, Tokens::kSpaces, [&](const std::string& token) { tokens.push_back(token); });
  return Vocab(std::move(tokens));
}

std::optional<int32_t> Vocab::find(const std::string& token) const {
  const auto found = ids_.find(token);
  return found == ids_.end() ? std::nullopt : std::optional(found->second);
}

std::string Vocab::text() const {
  std::string lines;
  for (const std::string& token : tokens_) lines += token + '\n';
  return lines;
}

}  // namespace lm
