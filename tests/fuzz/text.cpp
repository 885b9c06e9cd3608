// The language model's tokenizer, and its inverse.

#include <cstdlib>

#include "examples/language_model/tokenizer.h"
#include "tests/fuzz/target.h"

void unet::test::fuzz(std::string_view bytes) {
  for (const lm::Tokens kind : {lm::Tokens::kFastai, lm::Tokens::kSpaces}) {
    std::vector<std::string> tokens;
    lm::tokenize(bytes, kind, [&](const std::string& token) {
      // vocab.txt has a token a line.
      if (token.empty() || token.find_first_of(" \t\r\n") != token.npos) std::abort();
      tokens.push_back(token);
    });
    lm::detokenize(tokens, lm::Tokens::kFastai);
  }
}
