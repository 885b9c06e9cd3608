#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/immovable.h"
#include "nn/layers/parameter.h"

namespace unet {

struct NamedParameter {
  std::string name;  ///< The key in fastai's state dict.
  Parameter* parameter;
};

/// A part of a network. Building one only declares its parameters, and needs no device.
class Module : Immovable {
 public:
  /// This module's and its children's, in the order in which they were declared.
  std::vector<NamedParameter> parameters() const;

  /// The elements of those that are trained.
  int64_t parameter_count() const;

  void set_group(int group) const;

  /// Its children of that type, and theirs, by their names.
  template <class M>
  std::vector<std::pair<std::string, M*>> all() const {
    std::vector<std::pair<std::string, M*>> found;
    for (const auto& [prefix, child] : children_) {
      if (auto* match = dynamic_cast<M*>(child)) found.emplace_back(prefix, match);
      for (const auto& [name, match] : child->template all<M>())
        found.emplace_back(std::string(prefix).append(".").append(name), match);
    }
    return found;
  }

  virtual ~Module() = default;

 protected:
  Module() = default;

  void declare(std::string name, Parameter& parameter) {
    parameters_.push_back({std::move(name), &parameter});
  }

 private:
  template <class M>
  friend class Child;

  std::vector<NamedParameter> parameters_;
  std::vector<std::pair<std::string, Module*>> children_;
};

/// A module held by another, under a name that may have dots in it. Calling it calls `forward`.
template <class M>
class Child : public M {
 public:
  Child(Module& parent, std::string name, const typename M::Options& options) : M(options) {
    parent.children_.emplace_back(std::move(name), this);
  }

  template <class... Inputs>
  auto operator()(const Inputs&... inputs) const {
    return M::forward(inputs...);
  }
};

}  // namespace unet
