#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/notice.h"
#include "nn/train/hub/http.h"

namespace unet {

/// The hash in a header or a ref. It becomes a file's name, so nothing else is let through.
std::optional<std::string> hash_in(std::string text);

/// What is wrong with a safetensors file, if anything. A `name` of 64 digits must be its SHA-256.
std::optional<std::string> damage_in(const std::filesystem::path& file, const std::string& name);

struct Downloaded {
  std::string blob;  ///< The file's name.
  std::string commit;
};

/// Brings a safetensors file into a folder of blobs. It tries again after a failure that may pass,
/// and goes on from what has arrived, also in an earlier process. Throws Error with the cause, or
/// InputError if trying again would not help.
Downloaded download_blob(const HttpRequest& request, const std::filesystem::path& blobs,
                         const Notice& note);

}  // namespace unet
