#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <string>

#include "core/json.h"

namespace unet::data {

inline constexpr int64_t kMaxJsonBytes = int64_t{2} << 30;
inline constexpr size_t kMaxJsonDepth = 64;
inline constexpr int64_t kMaxJsonStringBytes = int64_t{128} << 20;
/// Of memory, for the values that are not streamed.
inline constexpr int64_t kMaxJsonHeldBytes = int64_t{512} << 20;

// Both throw InputError with the cause, but without the file's name.

/// For the arrays that these members of the root hold. An empty key stands for a root that is one.
using JsonStreams = std::map<std::string, std::function<void(const Json& element)>>;

/// A file's value. The elements of the streamed arrays are handed over one at a time, and dropped.
Json read_json(const std::filesystem::path& path, const JsonStreams& streams = {});

/// Shows the keys near a file's start, with the count of the objects and arrays around each, until
/// `visit` returns true.
void peek_json(const std::filesystem::path& path,
               const std::function<bool(const std::string& key, size_t depth)>& visit);

/// Of a string, a number or a boolean; 1.0 is "1". Empty for anything else.
std::string text_of(const Json& value);

}  // namespace unet::data
