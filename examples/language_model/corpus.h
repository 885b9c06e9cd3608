#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "tokenizer.h"
#include "vocab.h"

namespace lm {

/// The training or the validation text.
class Corpus {
 public:
  /// Reads `folder`/`part`.txt, or each .txt file in and below `folder`/`part` as a document, in
  /// the order of their paths. Throws InputError if there is no text.
  Corpus(const std::filesystem::path& folder, const std::string& part, Tokens kind);

  const std::filesystem::path& path() const { return path_; }
  int64_t documents() const { return std::ssize(documents_); }
  int64_t tokens() const;
  /// Each different token, in the order of their first use.
  const std::vector<Vocab::Count>& counts() const { return counts_; }

  /// The ids of the documents in that order, end to end; by default in their own.
  std::vector<int32_t> ids(const Vocab& vocab, std::vector<int64_t> order = {}) const;

 private:
  std::filesystem::path path_;
  std::vector<Vocab::Count> counts_;
  std::vector<std::vector<int32_t>> documents_;  // Of places in counts_.
};

}  // namespace lm
