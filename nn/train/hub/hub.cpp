#include "nn/train/hub/hub.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdlib>

#include "core/environment.h"
#include "core/error.h"
#include "core/file.h"
#include "data/discover/files.h"
#include "nn/train/hub/http.h"
#include "nn/weights/safetensors.h"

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

/// The hash in a header or a ref. It becomes a file's name, so nothing else is let through.
std::optional<std::string> hash_in(std::string text) {
  if (text.starts_with("W/")) text.erase(0, 2);
  std::erase_if(text, [](unsigned char c) { return c == '"' || std::isspace(c) != 0; });
  const bool hex = std::ranges::all_of(text, [](unsigned char c) { return std::isxdigit(c) != 0; });
  if (!hex || text.empty() || text.size() > 64) return std::nullopt;
  return text;
}

/// Files the download as the hub's own client does: a blob, linked from the snapshot that main
/// names.
fs::path shelve(AtomicFile& download, const fs::path& home, HttpResponse response) {
  // A plain mirror may send neither header.
  const std::string commit =
      hash_in(response.headers["x-repo-commit"]).value_or(std::string(40, '0'));
  const std::string blob = hash_in(response.headers["x-linked-etag"])
                               .value_or(hash_in(response.headers["etag"]).value_or(commit));
  download.commit(blob);

  fs::path link = home / "snapshots" / commit / kFileName;
  fs::create_directories(link.parent_path());
  std::error_code error;
  if (!fs::exists(link)) {
    fs::remove(link, error);  // It may lead to a blob that was deleted.
    fs::create_symlink(fs::path("../../blobs") / blob, link, error);
  }
  if (!fs::exists(link)) fs::rename(home / "blobs" / blob, link);  // A file system without links.
  write_file(home / "refs" / "main", commit);
  return link;
}

}  // namespace

Hub Hub::from_environment() {
  const fs::path user_cache =
      environment("XDG_CACHE_HOME").value_or(environment("HOME").value_or(".") + "/.cache");
  const fs::path home = environment("HF_HOME").value_or(user_cache / "huggingface");

  Hub hub{.cache = environment("HF_HUB_CACHE").value_or(home / "hub"),
          .token = environment("HF_TOKEN").value_or("")};
  hub.endpoint = environment("HF_ENDPOINT").value_or(hub.endpoint);
  while (hub.endpoint.ends_with('/')) hub.endpoint.pop_back();
  const std::string offline = data::lower_case(environment("HF_HUB_OFFLINE").value_or(""));
  hub.offline = offline == "1" || offline == "true" || offline == "yes" || offline == "on";
  if (const auto text = environment("HF_HUB_DOWNLOAD_TIMEOUT")) {
    char* end = nullptr;
    const double seconds = std::strtod(text->c_str(), &end);
    if (*end != '\0' || !(seconds > 0)) {
      throw InputError("HF_HUB_DOWNLOAD_TIMEOUT is '{}', but should be a number of seconds", *text);
    }
    hub.timeout_seconds = std::lround(std::ceil(std::min(seconds, 1e6)));
  }
  return hub;
}

bool Hub::is_id(const std::string& text) {
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.' || c == '/';
  };
  return std::ranges::count(text, '/') == 1 && std::ranges::all_of(text, allowed) &&
         text.front() != '/' && text.front() != '.' && text.back() != '/' &&
         text.find("..") == std::string::npos;
}

std::optional<fs::path> Hub::cached(const std::string& id) const {
  const fs::path home = repository(cache, id);
  if (!fs::is_regular_file(home / "refs" / "main")) return std::nullopt;
  const auto commit = hash_in(read_file(home / "refs" / "main"));
  if (!commit) return std::nullopt;
  fs::path file = home / "snapshots" / *commit / kFileName;
  return fs::is_regular_file(file) ? std::optional(file) : std::nullopt;
}

fs::path Hub::fetch(const std::string& id, const Notice& note, const std::string& option) const {
  if (const auto file = cached(id)) return *file;
  if (offline) {
    throw InputError("{} is not in {}, and HF_HUB_OFFLINE is set; unset it, {}", id, cache.string(),
                     ways_out(option));
  }

  HttpRequest request{.url = fmt::format("{}/{}/resolve/main/{}", endpoint, id, kFileName),
                      .timeout_seconds = timeout_seconds};
  if (!token.empty()) request.headers.push_back("Authorization: Bearer " + token);
  note(fmt::format("downloading {}", id));

  const fs::path home = repository(cache, id);
  std::optional<AtomicFile>
      download;  // Opened by the first byte, so that a refusal leaves no folder.
  const HttpResponse response = http_get(request, [&](std::string_view bytes) {
    if (!download) download.emplace(home / "blobs");
    download->write(bytes);
  });

  const auto failure = [&](const std::string& cause) {
    return fmt::format("cannot download {}: {}; {}", request.url, cause, ways_out(option));
  };
  if (response.status == 401 || response.status == 403 || response.status == 404) {
    throw InputError("{}",
                     failure(fmt::format("not found, or private (HTTP {})", response.status)));
  }
  if (!response.failure.empty()) throw Error("{}", failure(response.failure));
  if (!download) throw Error("{}", failure("the answer was empty"));
  try {
    const SafetensorsReader check(download->draft());
  } catch (const InputError&) {
    throw Error("{}", failure("what arrived is not a whole safetensors file"));
  }
  return shelve(*download, home, response);
}

}  // namespace unet
