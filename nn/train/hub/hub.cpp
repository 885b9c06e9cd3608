#include "nn/train/hub/hub.h"

#include <algorithm>
#include <cctype>

#include "core/error.h"
#include "core/file.h"
#include "nn/train/hub/download.h"

namespace unet {
namespace {

namespace fs = std::filesystem;

constexpr const char* kFileName = "model.safetensors";

std::string ways_out(const std::string& option) {
  return fmt::format(
      "pass {} FILE{}, set HF_ENDPOINT to a mirror, or copy HF_HOME from a machine that has run "
      "--download-only",
      option, option == "--pretrained" ? " or --pretrained none" : "");
}

fs::path repository(const fs::path& cache, std::string id) {
  return cache / ("models--" + id.replace(id.find('/'), 1, "--"));
}

/// Files a download as the hub's own client does: linked from the snapshot that main names.
fs::path shelve(const fs::path& home, const Downloaded& download) {
  fs::path link = home / "snapshots" / download.commit / kFileName;
  fs::create_directories(link.parent_path());
  const fs::path target = fs::path("../../blobs") / download.blob;
  std::error_code error;
  if (fs::read_symlink(link, error) != target) {
    fs::remove(link, error);
    fs::create_symlink(target, link, error);
  }
  // A file system without links.
  if (!fs::exists(link)) fs::rename(home / "blobs" / download.blob, link);
  write_file(home / "refs" / "main", download.commit);
  return link;
}

std::optional<fs::path> shelved(const fs::path& home) {
  if (!fs::is_regular_file(home / "refs" / "main")) return std::nullopt;
  const auto commit = hash_in(read_file(home / "refs" / "main"));
  if (!commit) return std::nullopt;
  fs::path file = home / "snapshots" / *commit / kFileName;
  return fs::is_regular_file(file) ? std::optional(file) : std::nullopt;
}

std::optional<std::string> damage_of_shelved(const fs::path& file) {
  std::error_code error;
  const auto damage = damage_in(file, fs::read_symlink(file, error).filename());
  if (!damage) return std::nullopt;
  return fmt::format("{} is damaged: it {}", file.string(), *damage);
}

}  // namespace

bool Hub::is_id(const std::string& text) {
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.' || c == '/';
  };
  return std::ranges::count(text, '/') == 1 && std::ranges::all_of(text, allowed) &&
         text.front() != '/' && text.front() != '.' && text.back() != '/' &&
         text.find("..") == std::string::npos;
}

std::optional<fs::path> Hub::cached(const std::string& id, const Notice& note) const {
  std::optional<fs::path> file = shelved(repository(cache, id));
  const auto damage = file ? damage_of_shelved(*file) : std::nullopt;
  if (!damage) return file;
  note(*damage);
  return std::nullopt;
}

fs::path Hub::fetch(const std::string& id, const Notice& note, const std::string& option) const {
  if (const auto file = cached(id, note)) return *file;
  if (offline) {
    throw InputError("there is no sound copy of {} in {}, and HF_HUB_OFFLINE is set; unset it, {}",
                     id, cache.string(), ways_out(option));
  }

  HttpRequest request{.url = fmt::format("{}/{}/resolve/main/{}", endpoint, id, kFileName),
                      .timeout_seconds = timeout_seconds};
  if (!token.empty()) request.headers.push_back("Authorization: Bearer " + token);
  note(fmt::format("downloading {}", id));

  const fs::path home = repository(cache, id);
  const auto failure = [&](const Error& cause) {
    return fmt::format("cannot download {}: {}; {}", request.url, cause.what(), ways_out(option));
  };
  try {
    return shelve(home, download_blob(request, home / "blobs", note));
  } catch (const InputError& error) {
    throw InputError("{}", failure(error));
  } catch (const Error& error) {
    throw Error("{}", failure(error));
  }
}

}  // namespace unet
