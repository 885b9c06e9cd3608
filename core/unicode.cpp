#include "core/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

namespace unet {
namespace {

std::string in_form(const std::string& text, decltype(utf8proc_NFC) convert) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) return text;
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> result(
      convert(reinterpret_cast<const utf8proc_uint8_t*>(text.c_str())), std::free);
  return result ? reinterpret_cast<const char*>(result.get()) : text;
}

}  // namespace

std::string composed(const std::string& text) { return in_form(text, utf8proc_NFC); }
std::string decomposed(const std::string& text) { return in_form(text, utf8proc_NFD); }

}  // namespace unet
