#pragma once

#include <string>

namespace lm {

/// fastai's fix_html: repairs what scraping leaves in a text. Of HTML's references it knows the
/// numbered ones, and the names of Latin-1 and of common punctuation.
std::wstring fix_html(std::wstring text);

}  // namespace lm
