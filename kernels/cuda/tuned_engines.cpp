#include "kernels/cuda/tuned_engines.h"

#include <fstream>

#include "core/error.h"
#include "core/file.h"

namespace unet::kernels::cuda {

std::string TunedEngines::key_of(const ConvCall& call) const {
  const Padding& p = call.window.padding;
  return fmt::format("{}: {}; padding {} {} {} {}; adds {}, residual {}, relu {}", setting_,
                     call.describe(), p.top, p.bottom, p.left, p.right, call.adds,
                     call.fused.residual, call.fused.relu);
}

std::filesystem::path TunedEngines::path_of(const std::string& key) const {
  return folder_ / fmt::format("{:016x}.txt", std::hash<std::string>()(key));
}

std::optional<TunedEngines::Choice> TunedEngines::find(const ConvCall& call) const {
  if (folder_.empty()) return std::nullopt;
  const std::string key = key_of(call);
  std::ifstream file(path_of(key));
  std::string line;
  Choice choice;
  if (std::getline(file, line) && line == key && file >> choice.position >> choice.engine)
    return choice;
  return std::nullopt;
}

void TunedEngines::keep(const ConvCall& call, const Choice& choice) const {
  if (folder_.empty()) return;
  const std::string key = key_of(call);
  try {
    write_file(path_of(key), fmt::format("{}\n{} {}\n", key, choice.position, choice.engine));
  } catch (const Error&) {
    // Nothing is lost but time: the next run times it again.
  }
}

}  // namespace unet::kernels::cuda
