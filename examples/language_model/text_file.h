#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

#include "tokenizer.h"

namespace lm {

inline constexpr int64_t kMaxFileBytes = int64_t{1} << 30;

/// tokenize() of a file. Its errors name it.
void tokenize_file(const std::filesystem::path& path, Tokens kind,
                   const std::function<void(const std::string&)>& take);

/// A short text that changes with the bytes, to tell a mistake by.
std::string fingerprint(std::string_view bytes);

}  // namespace lm
