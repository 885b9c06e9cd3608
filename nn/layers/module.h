#pragma once

#include <map>
#include <memory>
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

/// For each parameter that a file supplies, by its name, the key that the file has it under.
using KeyMap = std::map<std::string, std::string>;

/// A part of a network. Building one only declares its parameters, and needs no device.
class Module : Immovable {
 public:
  /// This module's and its children's, in the order in which they were declared.
  std::vector<NamedParameter> parameters() const;

  /// The elements of those that are trained.
  int64_t parameter_count() const;

  void set_group(int group) const;

  /// Its children, and theirs, by their names.
  std::vector<std::pair<std::string, Module*>> modules() const;
  /// Those of one type. tools/cpp/released.h defines it.
  template <class M>
  std::vector<std::pair<std::string, M*>> all() const;

  /// For inference, a layer may put its norms into its own weights. The first call writes those,
  /// after which they are no longer a file's. The second makes its forward pass expect them.
  virtual void fold_weights() const {}
  virtual void use_folded_weights() {}

  virtual ~Module() = default;

 protected:
  Module() = default;

  void declare(std::string name, Parameter& parameter) {
    parameters_.push_back({std::move(name), &parameter});
  }

  /// Takes over a child whose type is known only at run time, which a Child's cannot be.
  template <class M>
  M& adopt(std::string name, std::unique_ptr<M> child) {
    M& adopted = *child;
    children_.emplace_back(std::move(name), &adopted);
    adopted_.push_back(std::move(child));
    return adopted;
  }

 private:
  template <class M>
  friend class Child;

  std::vector<NamedParameter> parameters_;
  std::vector<std::pair<std::string, Module*>> children_;
  std::vector<std::unique_ptr<Module>> adopted_;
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
