// Characters as Python's str and re see them, from the C library's tables.
#pragma once

#include <string>
#include <string_view>

namespace lm {

/// Drops a byte order mark, and makes every line end in \n. Throws InputError, with the line, if
/// the bytes are not UTF-8 text.
std::wstring decode(std::string_view bytes);
std::string encode(std::wstring_view text);

bool is_space(wchar_t c);
/// A letter, a digit or an underscore.
bool is_word(wchar_t c);
/// An accent or the like, which belongs to the character before it.
bool is_combining(wchar_t c);

std::wstring lower(std::wstring_view text);
std::wstring upper(std::wstring_view text);

}  // namespace lm
