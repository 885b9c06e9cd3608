#include "unicode.h"

#include <unet/nn.h>

#include <algorithm>
#include <clocale>
#include <cwchar>
#include <cwctype>
#include <locale>

namespace lm {
namespace {

using Utf8 = std::codecvt<char32_t, char8_t, std::mbstate_t>;
const Utf8& utf8() { return std::use_facet<Utf8>(std::locale::classic()); }

locale_t tables() {
  static const locale_t locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (locale == nullptr) throw unet::Error("the C library has no locale C.UTF-8");
  return locale;
}

}  // namespace

std::wstring decode(std::string_view bytes) {
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  std::u32string points(bytes.size(), 0);
  const auto* const first = reinterpret_cast<const char8_t*>(bytes.data());
  const char8_t* stop = first;
  char32_t* end = points.data();
  std::mbstate_t state{};
  utf8().in(state, first, first + bytes.size(), stop, points.data(), points.data() + points.size(),
            end);
  points.resize(end - points.data());

  const auto is_text = [](char32_t c) { return c != 0 && (c < 0xD800 || c > 0xDFFF); };
  const auto bad = std::ranges::find_if_not(points, is_text);
  if (stop != first + bytes.size() || bad != points.end()) {
    throw unet::InputError("line {} is not UTF-8 text; save it as that",
                           std::count(points.begin(), bad, U'\n') + 1);
  }

  std::wstring text;
  text.reserve(points.size());
  for (char32_t before = 0; const char32_t c : points) {
    if (c != U'\n' || before != U'\r') text += c == U'\r' ? L'\n' : static_cast<wchar_t>(c);
    before = c;
  }
  return text;
}

std::string encode(std::wstring_view text) {
  const std::u32string points(text.begin(), text.end());
  std::u8string bytes(4 * points.size(), 0);
  const char32_t* stop = nullptr;
  char8_t* end = bytes.data();
  std::mbstate_t state{};
  utf8().out(state, points.data(), points.data() + points.size(), stop, bytes.data(),
             bytes.data() + bytes.size(), end);
  return {bytes.data(), end};
}

bool is_space(wchar_t c) {
  // The C library leaves out separators, and spaces that do not break.
  constexpr std::wstring_view kFurther = L"\x1C\x1D\x1E\x1F\x85\u00A0\u2007\u202F";
  return iswspace_l(c, tables()) != 0 || std::ranges::count(kFurther, c) > 0;
}

bool is_word(wchar_t c) { return c == L'_' || iswalnum_l(c, tables()) != 0; }

bool is_combining(wchar_t c) {
  static const wctype_t combining = wctype_l("combining", tables());
  return iswctype_l(c, combining, tables()) != 0;
}

std::wstring lower(std::wstring_view text) {
  std::wstring result(text);
  for (wchar_t& c : result) c = static_cast<wchar_t>(towlower_l(c, tables()));
  return result;
}

std::wstring upper(std::wstring_view text) {
  std::wstring result(text);
  for (wchar_t& c : result) c = static_cast<wchar_t>(towupper_l(c, tables()));
  return result;
}

}  // namespace lm
