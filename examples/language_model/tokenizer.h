#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace lm {

enum class Tokens : uint8_t {
  kFastai,  ///< fastai's rules, and then words, numbers, punctuation and line breaks.
  kSpaces,  ///< What lies between white space, as it is: for text that is already tokenised.
};

/// Its name on the command line and in files.
std::string name_of(Tokens kind);
Tokens tokens_named(const std::string& name);

/// Gives `take` each token of a document, in time that is linear in its length. None has white
/// space: a line break is the two characters \n, and an empty line is \n\n. Throws InputError if
/// the document is not UTF-8 text.
void tokenize(std::string_view document, Tokens kind,
              const std::function<void(const std::string&)>& take);

/// The tokens with spaces between them, and with capitals and repetitions put back.
std::string detokenize(const std::vector<std::string>& tokens, Tokens kind);

}  // namespace lm
