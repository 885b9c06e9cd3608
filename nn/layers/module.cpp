#include "nn/layers/module.h"

namespace unet {

std::vector<NamedParameter> Module::parameters() const {
  std::vector<NamedParameter> all = parameters_;
  for (const auto& [prefix, child, renamed] : children_) {
    for (const auto& [name, parameter] : child->parameters()) {
      all.push_back(
          {std::string(prefix).append(".").append(renamed.empty() ? name : renamed.at(name)),
           parameter});
    }
  }
  return all;
}

std::vector<std::pair<std::string, Module*>> Module::modules() const {
  std::vector<std::pair<std::string, Module*>> all;
  for (const auto& [prefix, child, renamed] : children_) {
    all.emplace_back(prefix, child);
    for (const auto& [name, module] : child->modules())
      all.emplace_back(std::string(prefix).append(".").append(name), module);
  }
  return all;
}

int64_t Module::parameter_count() const {
  int64_t count = 0;
  for (const auto& [name, parameter] : parameters()) {
    if (parameter->trained()) count += parameter->elements();
  }
  return count;
}

void Module::set_group(int group) const {
  for (const auto& [name, parameter] : parameters()) parameter->group = group;
}

}  // namespace unet
