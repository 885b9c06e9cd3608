#include "nn/models/nnunet/keys.h"

#include <string_view>
#include <utility>

namespace unet {

// Both networks follow the same two rules.
std::vector<std::string> alias_keys(const NnUNetOptions& /*options*/, const std::string& name) {
  using Renaming = std::pair<std::string_view, std::string_view>;
  std::vector<std::string> keys;
  for (const auto& [part, listed] :
       {Renaming(".conv.", ".all_modules.0."), Renaming(".norm.", ".all_modules.1.")}) {
    if (const size_t at = name.rfind(part); at != std::string::npos)
      keys.push_back(std::string(name).replace(at, part.size(), listed));
  }
  if (name.starts_with("encoder.")) {
    if (!keys.empty()) keys.push_back("decoder." + keys.front());
    keys.push_back("decoder." + name);
  }
  return keys;
}

}  // namespace unet
