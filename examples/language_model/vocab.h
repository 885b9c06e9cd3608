#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace lm {

/// The tokens that a model knows. A token's id is its place among them.
class Vocab {
 public:
  static constexpr int32_t kUnknown = 0;
  static constexpr int32_t kPadding = 1;
  /// Fills it up to a multiple of 8.
  static constexpr const char* kFiller = "xxfake";

  struct Count {
    std::string token;
    int64_t count = 0;
  };

  /// fastai's: its nine special tokens, and then those that are seen often enough, the most
  /// frequent first. Ties keep their order in `counts`.
  static Vocab of(std::vector<Count> counts, int64_t min_freq, int64_t max_vocab);
  /// A file with a token on each line.
  static Vocab read(const std::filesystem::path& path);

  int64_t size() const { return std::ssize(tokens_); }
  const std::string& token(int64_t id) const { return tokens_[id]; }
  std::optional<int32_t> find(const std::string& token) const;
  int32_t id(const std::string& token) const { return find(token).value_or(kUnknown); }

  /// That file's content.
  std::string text() const;

 private:
  explicit Vocab(std::vector<std::string> tokens);

  std::vector<std::string> tokens_;
  std::unordered_map<std::string, int32_t> ids_;
};

}  // namespace lm
