#include "corpus.h"

#include <unet/nn.h>

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "text_file.h"

namespace lm {
namespace {

namespace fs = std::filesystem;
using unet::InputError;

fs::path locate(const fs::path& folder, const std::string& part) {
  const fs::path file = folder / (part + ".txt");
  const bool has_folder = is_directory(folder / part);
  if (exists(file) != has_folder) return has_folder ? folder / part : file;
  if (has_folder)
    throw InputError("{0} has both {1}.txt and a folder {1}; remove one", folder.string(), part);
  throw InputError(
      "there is no {}: the text is a folder with train.txt and valid.txt, or with "
      "folders train and valid of .txt files",
      file.string());
}

std::vector<fs::path> documents_in(const fs::path& path) {
  if (!is_directory(path)) return {path};
  std::vector<fs::path> files;
  fs::recursive_directory_iterator entry(path, fs::directory_options::follow_directory_symlink);
  for (; entry != fs::end(entry); ++entry) {
    const fs::path extension = entry->path().extension();
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if ((extension == ".txt" || extension == ".TXT") && !entry->is_directory()) {
      files.push_back(entry->path());
    }
  }
  if (files.empty())
    throw InputError("{} has no .txt files; put the documents there", path.string());
  std::ranges::sort(files);
  return files;
}

}  // namespace

Corpus::Corpus(const fs::path& folder, const std::string& part, Tokens kind)
    : path_(locate(folder, part)) {
  std::unordered_map<std::string, int32_t> places;
  for (const fs::path& file : documents_in(path_)) {
    std::vector<int32_t>& document = documents_.emplace_back();
    tokenize_file(file, kind, [&](const std::string& token) {
      const auto [place, is_new] = places.try_emplace(token, counts_.size());
      if (is_new) counts_.push_back({token});
      ++counts_[place->second].count;
      document.push_back(place->second);
    });
  }
  // By fastai's rules, even an empty document has its xxbos.
  if (tokens() == (kind == Tokens::kFastai ? documents() : 0))
    throw InputError("{} is empty; put some text there", path_.string());
}

int64_t Corpus::tokens() const {
  int64_t total = 0;
  for (const Vocab::Count& entry : counts_) total += entry.count;
  return total;
}

std::vector<int32_t> Corpus::ids(const Vocab& vocab, std::vector<int64_t> order) const {
  if (order.empty()) {
    order.resize(documents_.size());
    std::iota(order.begin(), order.end(), 0);
  }
  std::vector<int32_t> id_at(counts_.size());
  std::ranges::transform(counts_, id_at.begin(),
                         [&](const Vocab::Count& entry) { return vocab.id(entry.token); });
  std::vector<int32_t> all;
  all.reserve(tokens());
  for (const int64_t document : order) {
    for (const int32_t place : documents_[document]) all.push_back(id_at[place]);
  }
  return all;
}

}  // namespace lm
