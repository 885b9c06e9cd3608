#include "html.h"

#include <cwchar>
#include <map>
#include <sstream>
#include <string_view>
#include <utility>

namespace lm {
namespace {

/// In fastai's order, which matters.
constexpr std::pair<std::wstring_view, std::wstring_view> kRemnants[] = {
    {L"#39;", L"'"},  {L"amp;", L"&"},  {L"#146;", L"'"},   {L"nbsp;", L" "}, {L"#36;", L"$"},
    {L"\\n", L"\n"},  {L"quot;", L"'"}, {L"<br />", L"\n"}, {L"\\\"", L"\""}, {L"<unk>", L"xxunk"},
    {L" @.@ ", L"."}, {L" @-@ ", L"-"}, {L"...", L" …"}};

/// The names of U+00A1 to U+00FF.
constexpr const wchar_t* kLatin1 =
    L"iexcl cent pound curren yen brvbar sect uml copy ordf laquo not shy reg macr deg plusmn sup2 "
    L"sup3 acute micro para middot cedil sup1 ordm raquo frac14 frac12 frac34 iquest Agrave Aacute "
    L"Acirc Atilde Auml Aring AElig Ccedil Egrave Eacute Ecirc Euml Igrave Iacute Icirc Iuml ETH "
    L"Ntilde Ograve Oacute Ocirc Otilde Ouml times Oslash Ugrave Uacute Ucirc Uuml Yacute THORN "
    L"szlig agrave aacute acirc atilde auml aring aelig ccedil egrave eacute ecirc euml igrave "
    L"iacute icirc iuml eth ntilde ograve oacute ocirc otilde ouml divide oslash ugrave uacute "
    L"ucirc "
    L"uuml yacute thorn yuml";

/// HTML reads the numbers 128 to 159 as Windows-1252.
constexpr std::wstring_view kWindows = L"€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8DŽ\x8F\x90‘’“”•–—˜™š›œ\x9DžŸ";

constexpr size_t kMaxNameLength = 9;

std::map<std::wstring, wchar_t> named_characters() {
  std::map<std::wstring, wchar_t> all{
      {L"lt", L'<'},    {L"gt", L'>'},    {L"apos", L'\''}, {L"ndash", L'–'}, {L"mdash", L'—'},
      {L"lsquo", L'‘'}, {L"rsquo", L'’'}, {L"ldquo", L'“'}, {L"rdquo", L'”'}, {L"bull", L'•'},
      {L"euro", L'€'},  {L"trade", L'™'}, {L"hellip", L'…'}};
  std::wistringstream names(kLatin1);
  wchar_t next = 0xA1;
  for (std::wstring name; names >> name;) all[name] = next++;
  return all;
}

/// What stands between & and the semicolon. 0 if it names no character.
wchar_t character_of(const std::wstring& name) {
  static const std::map<std::wstring, wchar_t> named = named_characters();
  if (!name.starts_with(L'#')) return named.contains(name) ? named.at(name) : 0;

  const bool hex = name.starts_with(L"#x") || name.starts_with(L"#X");
  const std::wstring digits = name.substr(hex ? 2 : 1);
  if (digits.empty() ||
      digits.find_first_not_of(hex ? L"0123456789abcdefABCDEF" : L"0123456789") != digits.npos)
    return 0;
  const long code = std::wcstol(digits.c_str(), nullptr, hex ? 16 : 10);
  if (code == 0 || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) return L'\uFFFD';
  return code >= 128 && code < 160 ? kWindows[code - 128] : static_cast<wchar_t>(code);
}

std::wstring unescape(std::wstring_view text) {
  std::wstring result;
  for (size_t i = 0; i < text.size(); ++i) {
    const size_t length = text[i] == L'&' ? text.substr(i + 1, kMaxNameLength + 1).find(L';') : 0;
    const bool closed = length != 0 && length != text.npos;
    const wchar_t named = closed ? character_of(std::wstring(text.substr(i + 1, length))) : 0;
    result += named != 0 ? named : text[i];
    if (named != 0) i += length + 1;
  }
  return result;
}

std::wstring replaced(std::wstring_view text, std::wstring_view from, std::wstring_view to) {
  std::wstring result;
  for (size_t at = text.find(from); at != text.npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

}  // namespace

std::wstring fix_html(std::wstring text) {
  for (const auto& [from, to] : kRemnants) text = replaced(text, from, to);
  return unescape(text);
}

}  // namespace lm
