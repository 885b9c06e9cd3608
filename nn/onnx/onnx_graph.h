#pragma once

#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

namespace unet {

/// Builds an ONNX model of operator set 17. Values go by their names.
class OnnxGraph {
 public:
  using Value = std::string;  ///< Empty for an optional input that is left out.
  using Integers = std::vector<int64_t>;
  using Attributes = std::map<std::string, std::variant<int64_t, float, std::string, Integers>>;
  /// Each axis has a length, or a name that stands for any.
  using Axes = std::vector<std::variant<int64_t, std::string>>;

  OnnxGraph();
  ~OnnxGraph();

  // Both are fp32.
  Value input(const std::string& name, const Axes& axes);
  void output(const std::string& name, const Value& value, const Axes& axes);

  /// With an empty name, it gets a number.
  Value floats(const std::string& name, const Integers& dims, const std::vector<float>& values);
  Value integers(const Integers& values);
  Value node(const std::string& op, const std::vector<Value>& inputs,
             const Attributes& attributes = {});

  void describe(const std::string& key, const std::string& text);
  std::string serialize() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace unet
