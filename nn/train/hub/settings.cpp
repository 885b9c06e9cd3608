// The hub's variables, as its own client reads them.

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdlib>
#include <fstream>

#include "core/environment.h"
#include "core/error.h"
#include "data/discover/files.h"
#include "nn/train/hub/hub.h"

namespace unet {
namespace {

std::optional<std::string> first_set(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (auto value = environment(name)) return value;
  }
  return std::nullopt;
}

bool is_on(std::initializer_list<const char*> names) {
  const std::string value = data::lower_case(first_set(names).value_or(""));
  return value == "1" || value == "true" || value == "yes" || value == "on";
}

/// With a leading ~ or ~user, and each $NAME or ${NAME} that is set, replaced as in Python.
std::string expanded(std::string path) {
  if (path.starts_with('~')) {
    const std::string user = path.substr(1, path.find('/') - 1);
    std::optional<std::string> home = user.empty() ? environment("HOME") : std::nullopt;
    if (const passwd* entry = user.empty() ? getpwuid(getuid()) : getpwnam(user.c_str());
        !home && entry != nullptr)
      home = entry->pw_dir;
    if (home) path.replace(0, 1 + user.size(), *home);
  }
  for (size_t at = path.find('$'); at != std::string::npos; at = path.find('$', at)) {
    const size_t braces = path[at + 1] == '{' ? 1 : 0;
    const size_t first = at + 1 + braces;
    size_t end = first;
    while (std::isalnum(static_cast<unsigned char>(path[end])) != 0 || path[end] == '_') ++end;
    const auto value = environment(path.substr(first, end - first).c_str());
    if (value) path.replace(at, end + braces - at, *value);
    at += value ? value->size() : 1;
  }
  return path;
}

std::string find_token(const std::string& home) {
  if (is_on({"HF_HUB_DISABLE_IMPLICIT_TOKEN"})) return "";
  std::string token = first_set({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"}).value_or("");
  if (token.empty())
    std::ifstream(expanded(environment("HF_TOKEN_PATH").value_or(home + "/token"))) >> token;
  std::erase_if(token, [](unsigned char c) { return std::isspace(c) != 0; });
  return token;
}

}  // namespace

Hub Hub::from_environment() {
  const std::string home = expanded(environment("HF_HOME").value_or(
      environment("XDG_CACHE_HOME").value_or("~/.cache") + "/huggingface"));
  Hub hub{.cache = expanded(
              first_set({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}).value_or(home + "/hub")),
          .token = find_token(home),
          .offline = is_on({"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"})};
  hub.endpoint = environment("HF_ENDPOINT").value_or(hub.endpoint);
  while (hub.endpoint.ends_with('/')) hub.endpoint.pop_back();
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

}  // namespace unet
