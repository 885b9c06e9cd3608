#include "nn/onnx/onnx_graph.h"

#include <onnx/onnx_pb.h>
#include "core/error.h"

namespace unet {
namespace {

void declare(onnx::ValueInfoProto& info, const std::string& name, const OnnxGraph::Axes& axes) {
  info.set_name(name);
  onnx::TypeProto::Tensor& type = *info.mutable_type()->mutable_tensor_type();
  type.set_elem_type(onnx::TensorProto::FLOAT);
  for (const auto& axis : axes) {
    onnx::TensorShapeProto::Dimension& dim = *type.mutable_shape()->add_dim();
    if (const auto* length = std::get_if<int64_t>(&axis)) {
      dim.set_dim_value(*length);
    } else {
      dim.set_dim_param(std::get<std::string>(axis));
    }
  }
}

struct AttributeSetter {
  onnx::AttributeProto& to;

  void operator()(int64_t value) const { typed(onnx::AttributeProto::INT).set_i(value); }
  void operator()(float value) const { typed(onnx::AttributeProto::FLOAT).set_f(value); }
  void operator()(const std::string& value) const {
    typed(onnx::AttributeProto::STRING).set_s(value);
  }
  void operator()(const OnnxGraph::Integers& values) const {
    typed(onnx::AttributeProto::INTS).mutable_ints()->Add(values.begin(), values.end());
  }

  onnx::AttributeProto& typed(onnx::AttributeProto::AttributeType type) const {
    to.set_type(type);
    return to;
  }
};

}  // namespace

struct OnnxGraph::State {
  onnx::ModelProto model;
  onnx::GraphProto& graph = *model.mutable_graph();

  template <class T>
  Value constant(const std::string& name, onnx::TensorProto::DataType type, const Integers& dims,
                 const std::vector<T>& values) {
    onnx::TensorProto& tensor = *graph.add_initializer();
    tensor.set_name(name.empty() ? "constant_" + std::to_string(graph.initializer_size()) : name);
    tensor.set_data_type(type);
    tensor.mutable_dims()->Add(dims.begin(), dims.end());
    tensor.set_raw_data(values.data(), values.size() * sizeof(T));
    return tensor.name();
  }
};

OnnxGraph::OnnxGraph() : state_(std::make_unique<State>()) {
  state_->model.set_ir_version(8);
  state_->model.add_opset_import()->set_version(17);
  state_->model.set_producer_name("libunet");
  state_->graph.set_name("libunet");
}

OnnxGraph::~OnnxGraph() = default;

OnnxGraph::Value OnnxGraph::input(const std::string& name, const Axes& axes) {
  declare(*state_->graph.add_input(), name, axes);
  return name;
}

void OnnxGraph::output(const std::string& name, const Value& value, const Axes& axes) {
  node("Identity", {value});
  state_->graph.mutable_node()->rbegin()->set_output(0, name);
  declare(*state_->graph.add_output(), name, axes);
}

OnnxGraph::Value OnnxGraph::floats(const std::string& name, const Integers& dims,
                                   const std::vector<float>& values) {
  return state_->constant(name, onnx::TensorProto::FLOAT, dims, values);
}

OnnxGraph::Value OnnxGraph::integers(const Integers& values) {
  return state_->constant("", onnx::TensorProto::INT64, {std::ssize(values)}, values);
}

OnnxGraph::Value OnnxGraph::node(const std::string& op, const std::vector<Value>& inputs,
                                 const Attributes& attributes) {
  onnx::NodeProto& node = *state_->graph.add_node();
  node.set_op_type(op);
  node.set_name(op + '_' + std::to_string(state_->graph.node_size()));
  node.add_output(node.name());
  for (const Value& input : inputs) node.add_input(input);
  for (const auto& [name, value] : attributes) {
    onnx::AttributeProto& attribute = *node.add_attribute();
    attribute.set_name(name);
    std::visit(AttributeSetter{attribute}, value);
  }
  return node.name();
}

void OnnxGraph::describe(const std::string& key, const std::string& text) {
  onnx::StringStringEntryProto& entry = *state_->model.add_metadata_props();
  entry.set_key(key);
  entry.set_value(text);
}

std::string OnnxGraph::serialize() const {
  std::string bytes;
  if (!state_->model.SerializeToString(&bytes))
    throw Error("the model is too large for one ONNX file");
  return bytes;
}

}  // namespace unet
