#pragma once

#include <filesystem>
#include <string_view>

namespace unet::test {

/// Each target's own. An InputError is a proper answer, and anything else that it throws is a
/// fault.
void fuzz(std::string_view bytes);

/// The same file each time, in memory.
std::filesystem::path as_file(std::string_view bytes);

}  // namespace unet::test
