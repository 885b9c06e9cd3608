#pragma once

#include <string>

namespace unet {

/// The text in Unicode's composed form (NFC), for comparing names: macOS stores é as two
/// characters, and most programs type it as one. Text that is not UTF-8 stays as it is.
std::string composed(const std::string& text);
/// The same for the other form, NFD.
std::string decomposed(const std::string& text);

}  // namespace unet
