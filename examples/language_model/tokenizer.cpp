#include "tokenizer.h"

#include <unet/nn.h>

#include <algorithm>
#include <charconv>

#include "html.h"
#include "unicode.h"

namespace lm {
namespace {

using Text = std::wstring_view;
using Take = std::function<void(Text)>;

/// The run of characters from `first` on that are `wanted`.
template <class Predicate>
Text run_of(Text text, size_t first, const Predicate& wanted) {
  const Text rest = text.substr(first);
  return rest.substr(0, std::ranges::find_if_not(rest, wanted) - rest.begin());
}

bool is_visible(wchar_t c) { return !is_space(c); }
bool is_digit(wchar_t c) { return c >= L'0' && c <= L'9'; }
bool is_capital(wchar_t c) { return c >= L'A' && c <= L'Z'; }
bool is_small(wchar_t c) { return c >= L'a' && c <= L'z'; }

/// cccc becomes xxrep 4 c.
std::wstring mark_repeated_characters(Text text) {
  std::wstring result;
  for (size_t i = 0; i < text.size();) {
    const Text run = run_of(text, i, [&](wchar_t c) { return c == text[i]; });
    i += run.size();
    if (run.size() < 3 || is_space(run[0])) {
      result += run;
    } else {
      result += L" xxrep " + std::to_wstring(run.size()) + L' ' + run[0] + L' ';
    }
  }
  return result;
}

/// no no no becomes xxwrep 3 no.
std::wstring mark_repeated_words(Text text) {
  std::wstring result;
  for (size_t i = 0; i < text.size();) {
    const size_t first = is_space(text[i]) ? i + 1 : i;
    const Text word = first > i || i == 0 ? run_of(text, first, is_word) : Text();
    size_t end = first + word.size();
    size_t count = 1;
    while (!word.empty()) {
      const size_t next = end + run_of(text, end, is_space).size();
      if (next == end || run_of(text, next, is_word) != word) break;
      end = next + word.size();
      ++count;
    }
    if (count < 3) {
      result += text[i++];
      continue;
    }
    result.append(L" xxwrep " + std::to_wstring(count) + L' ').append(word).append(L" ");
    // As in fastai, the next character is used up, and cannot start another repetition.
    result += text.substr(end, 1);
    i = end + 1;
  }
  return result;
}

std::wstring space_out_marks(Text text) {
  std::wstring result;
  for (const wchar_t c : text) {
    if (c == L'/' || c == L'#' || c == L'\\') {
      result += {L' ', c, L' '};
    } else {
      result += c;
    }
  }
  return result;
}

/// xxup or xxmaj, if what lies between two spaces gets one.
Text case_mark(Text piece) {
  if (piece.size() < 2 || !is_capital(piece[0])) return {};
  if (std::ranges::none_of(piece, is_small)) return L"xxup";
  return std::ranges::none_of(piece.substr(1), is_capital) ? L"xxmaj" : L"";
}

/// The length of the English ending, such as n't, that `rest` starts with, or 0.
size_t clitic_length(Text rest) {
  const size_t at = rest.starts_with(L'n') ? 1 : 0;
  if (at >= rest.size() || (rest[at] != L'\'' && rest[at] != L'’')) return 0;
  const Text letters = run_of(rest.substr(0, at + 4), at + 1, is_word);
  constexpr Text kEndings[] = {L"s", L"m", L"d", L"re", L"ve", L"ll"};
  const bool known = at == 1 ? letters == L"t" : std::ranges::count(kEndings, letters) > 0;
  return known ? at + 1 + letters.size() : 0;
}

/// Words and numbers such as 3.14 stay whole. Any other character is a token.
void split_words(Text piece, const Take& take) {
  const auto goes_on = [&](size_t i) {
    const bool in_number = (piece[i] == L'.' || piece[i] == L',') && is_digit(piece[i - 1]) &&
                           i + 1 < piece.size() && is_digit(piece[i + 1]);
    return is_combining(piece[i]) || (is_word(piece[0]) && (is_word(piece[i]) || in_number) &&
                                      clitic_length(piece.substr(i)) == 0);
  };
  while (!piece.empty()) {
    size_t length = clitic_length(piece);
    if (length == 0) {
      for (length = 1; length < piece.size() && goes_on(length);) ++length;
    }
    take(piece.substr(0, length));
    piece.remove_prefix(length);
  }
}

/// Calls `visit` with each run of visible characters, and the white space before it.
void each_piece(Text text, const std::function<void(Text gap, Text piece)>& visit) {
  for (size_t i = 0; i < text.size();) {
    const Text gap = run_of(text, i, is_space);
    const Text piece = run_of(text, i + gap.size(), is_visible);
    if (!piece.empty()) visit(i == 0 ? Text() : gap, piece);
    i += gap.size() + piece.size();
  }
}

}  // namespace

std::string name_of(Tokens kind) { return kind == Tokens::kFastai ? "fastai" : "spaces"; }

Tokens tokens_named(const std::string& name) {
  if (name != "fastai" && name != "spaces")
    throw unet::InputError("the tokens are fastai or spaces, not {}", name);
  return name == "fastai" ? Tokens::kFastai : Tokens::kSpaces;
}

void tokenize(std::string_view document, Tokens kind,
              const std::function<void(const std::string&)>& take) {
  const Take emit = [&](Text token) { take(encode(token)); };
  std::wstring text = decode(document);
  if (kind == Tokens::kSpaces) return each_piece(text, [&](Text, Text piece) { emit(piece); });

  text = fix_html(std::move(text));
  for (const auto rule : {mark_repeated_characters, mark_repeated_words, space_out_marks})
    text = rule(text);
  emit(L"xxbos");
  each_piece(text, [&](Text gap, Text piece) {
    if (const auto breaks = std::ranges::count(gap, L'\n')) emit(breaks == 1 ? L"\\n" : L"\\n\\n");
    if (const Text mark = case_mark(piece); !mark.empty()) emit(mark);
    split_words(lower(piece), emit);
  });
}

std::string detokenize(const std::vector<std::string>& tokens, Tokens kind) {
  constexpr int kMaxRepeats = 1000;
  std::string text;
  const auto put = [&](const std::string& word) {
    text += (text.empty() || text.ends_with('\n') ? "" : " ") + word;
  };
  if (kind == Tokens::kSpaces) {
    std::ranges::for_each(tokens, put);
    return text;
  }
  for (size_t i = 0; i < tokens.size(); ++i) {
    const std::string& token = tokens[i];
    const size_t left = tokens.size() - i - 1;
    if (token == "\\n" || token == "\\n\\n") {
      text.append(token.size() / 2, '\n');
    } else if (token == "xxup" || token == "xxmaj") {
      if (left == 0 || tokens[i + 1].starts_with("xx") || tokens[i + 1].starts_with('\\')) continue;
      const std::wstring word = decode(tokens[++i]);
      const size_t capitals = token == "xxup" ? word.size() : std::min<size_t>(word.size(), 1);
      put(encode(upper(word.substr(0, capitals)) + word.substr(capitals)));
    } else if (token == "xxrep" || token == "xxwrep") {
      int count = 0;
      const std::string_view digits = left >= 2 ? tokens[i + 1] : std::string_view();
      std::from_chars(digits.begin(), digits.end(), count);
      if (count < 1) continue;
      i += 2;
      const std::string more = (token == "xxwrep" ? " " : "") + tokens[i];
      put(tokens[i]);
      for (int copy = 1; copy < std::min(count, kMaxRepeats); ++copy) text += more;
    } else if (token != "xxbos" && token != "xxpad") {
      put(token);
    }
  }
  return text;
}

}  // namespace lm
