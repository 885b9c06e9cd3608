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
  std::string name;  ///< Its key in a file, as in PyTorch's state dict.
  Parameter* parameter;
};

/// From parameters' names to their keys in a file, or to other names for them.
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

  /// Takes over a child whose type is known only at run time, which a Child's cannot be. Its
  /// parameters may go by other names here than in the child.
  template <class M>
  M& adopt(std::string name, std::unique_ptr<M> child, KeyMap renamed = {}) {
    M& adopted = *child;
    children_.push_back({std::move(name), &adopted, std::move(renamed)});
    adopted_.push_back(std::move(child));
    return adopted;
  }

 private:
  template <class M>
  friend class Child;

  struct Member {
    std::string name;
    Module* module;
    KeyMap renamed;
  };

  std::vector<NamedParameter> parameters_;
  std::vector<Member> children_;
  std::vector<std::unique_ptr<Module>> adopted_;
};

/// A module held by another, under a name that may have dots in it. Calling it calls `forward`.
template <class M>
class Child : public M {
 public:
  Child(Module& parent, std::string name, const typename M::Options& options) : M(options) {
    parent.children_.push_back({std::move(name), this});
  }

  template <class... Inputs>
  auto operator()(const Inputs&... inputs) const {
    return M::forward(inputs...);
  }
};

}  // namespace unet
