#include "nn/onnx/translate.h"

#include <cmath>

#include "core/error.h"
#include "kernels/batch_norm.h"
#include "kernels/layer_norm.h"
#include "nn/ops/volume/instance_norm.h"

namespace unet {
namespace {

using Value = OnnxGraph::Value;
using Integers = OnnxGraph::Integers;

/// One traced op, with its inputs in the graph. They are numbered as the op gave them to its Op.
struct Call {
  OnnxGraph& graph;
  const TraceNode& node;
  std::vector<Value> in;
  int spatial_axes = 2;

  int64_t attribute(const char* name) const { return node.attributes.at(name); }

  OnnxGraph::Attributes window() const {
    return {{"kernel_shape", Integers(2, attribute("size"))},
            {"strides", Integers(2, attribute("stride"))},
            {"pads", Integers{attribute("top"), attribute("left"), attribute("bottom"),
                              attribute("right")}}};
  }

  /// What trace_box() has stated. A 2-D network's box has no depth.
  OnnxGraph::Attributes box(bool padded) const {
    Integers size, stride, padding;
    for (int axis = 3 - spatial_axes; axis < 3; ++axis) {
      size.push_back(node.attributes.at("size" + std::to_string(axis)));
      stride.push_back(node.attributes.at("stride" + std::to_string(axis)));
    }
    for (int side = 0; side < 2; ++side) {
      for (const int64_t length : size) padding.push_back(padded ? length / 2 : 0);
    }
    return {{"kernel_shape", size}, {"strides", stride}, {"pads", padding}};
  }

  /// What a Finish does.
  Value finish(Value x, const Value& residual) const {
    if (!residual.empty()) x = graph.node("Add", {x, residual});
    return attribute("relu") != 0 ? graph.node("Relu", {x}) : x;
  }
};

Value conv2d(const Call& c) {
  std::vector<Value> inputs{c.in[0], c.in[1]};
  if (!c.in[2].empty()) inputs.push_back(c.in[2]);
  return c.finish(c.graph.node("Conv", inputs, c.window()), c.in[3]);
}

Value depthwise_conv2d(const Call& c) {
  OnnxGraph::Attributes attributes = c.window();
  attributes["group"] = c.attribute("channels");
  return c.graph.node("Conv", {c.in.begin(), c.in.end() - int{c.in[2].empty()}}, attributes);
}

Value layer_norm(const Call& c) {
  const Value last = c.graph.node("Transpose", {c.in[0]}, {{"perm", Integers{0, 2, 3, 1}}});
  const Value normed = c.graph.node("LayerNormalization", {last, c.in[1], c.in[2]},
                                    {{"epsilon", static_cast<float>(kernels::kLayerNormEpsilon)}});
  return c.graph.node("Transpose", {normed}, {{"perm", Integers{0, 3, 1, 2}}});
}

Value layer_scale(const Call& c) {
  const Value gamma = c.graph.node("Unsqueeze", {c.in[1], c.graph.integers({1, 2})});
  return c.graph.node("Add", {c.graph.node("Mul", {c.in[0], gamma}), c.in[2]});
}

/// In the form that runtimes recognise and fuse.
Value gelu(const Call& c) {
  OnnxGraph& graph = c.graph;
  const auto number = [&](float value) { return graph.floats("", {}, {value}); };
  const Value erf = graph.node("Erf", {graph.node("Div", {c.in[0], number(std::sqrt(2.0F))})});
  return graph.node(
      "Mul", {graph.node("Mul", {c.in[0], graph.node("Add", {erf, number(1)})}), number(0.5F)});
}

Value sigmoid(const Call& c) { return c.graph.node("Sigmoid", c.in); }

Value silu(const Call& c) { return c.graph.node("Mul", {c.in[0], sigmoid(c)}); }

Value mean_per_image(const Call& c) { return c.graph.node("GlobalAveragePool", c.in); }

Value scale_per_image(const Call& c) { return c.graph.node("Mul", c.in); }

Value batch_norm(const Call& c) {
  return c.finish(c.graph.node("BatchNormalization", {c.in[0], c.in[1], c.in[2], c.in[4], c.in[5]},
                               {{"epsilon", static_cast<float>(kernels::kBatchNormEpsilon)}}),
                  c.in[3]);
}

Value bias_act(const Call& c) {
  if (c.in[1].empty()) return c.finish(c.in[0], c.in[2]);
  const Value bias = c.graph.node("Unsqueeze", {c.in[1], c.graph.integers({1, 2})});
  return c.finish(c.graph.node("Add", {c.in[0], bias}), c.in[2]);
}

Value max_pool(const Call& c) { return c.graph.node("MaxPool", c.in, c.window()); }

Value mean_pool(const Call& c) { return c.graph.node("AveragePool", c.in, c.window()); }

Value running_mean(const Call& c) {
  const auto count = static_cast<float>(c.attribute("count"));
  const auto weighted = [&](const Value& term, float weight) {
    return c.graph.node("Mul", {term, c.graph.floats("", {1}, std::vector{weight / count})});
  };
  return c.graph.node("Add", {weighted(c.in[1], count - 1), weighted(c.in[0], 1)});
}

Value concat(const Call& c) { return c.graph.node("Concat", c.in, {{"axis", int64_t{1}}}); }

Value global_pool(const Call& c) {
  return concat({c.graph,
                 c.node,
                 {c.graph.node("GlobalMaxPool", c.in), c.graph.node("GlobalAveragePool", c.in)}});
}

Value pixel_shuffle(const Call& c) {
  return c.graph.node("DepthToSpace", c.in, {{"blocksize", int64_t{2}}, {"mode", "CRD"}});
}

Value resize_like(const Call& c) {
  Value extent = c.graph.node("Shape", {c.in[1]}, {{"start", int64_t{2}}});
  if (const int64_t divisor = c.attribute("divisor"); divisor > 1)
    extent = c.graph.node("Div", {extent, c.graph.integers({divisor})});
  const Value sizes =
      c.graph.node("Concat", {c.graph.node("Shape", {c.in[0]}, {{"end", int64_t{2}}}), extent},
                   {{"axis", int64_t{0}}});
  return c.graph.node(
      "Resize", {c.in[0], "", "", sizes},
      {{"coordinate_transformation_mode", "asymmetric"}, {"nearest_mode", "floor"}});
}

Value attention(const Call& c) {
  OnnxGraph& graph = c.graph;
  const auto flat = [&](const Value& x) {
    return graph.node("Reshape", {x, graph.integers({0, 0, -1})});
  };
  const Value query = graph.node("Transpose", {flat(c.in[0])}, {{"perm", Integers{0, 2, 1}}});
  const Value shares =
      graph.node("Softmax", {graph.node("MatMul", {query, flat(c.in[1])})}, {{"axis", int64_t{1}}});
  return graph.node(
      "Reshape", {graph.node("MatMul", {flat(c.in[2]), shares}), graph.node("Shape", {c.in[2]})});
}

Value gated_sum(const Call& c) {
  return c.graph.node("Add", {c.graph.node("Mul", {c.in[0], c.in[1]}), c.in[2]});
}

Value conv3d(const Call& c) {
  return c.graph.node("Conv", {c.in.begin(), c.in.end() - int{c.in[2].empty()}}, c.box(true));
}

Value conv_transpose3d_concat(const Call& c) {
  const Value up = c.graph.node("ConvTranspose", {c.in[1], c.in[2], c.in[3]}, c.box(false));
  return concat({c.graph, c.node, {up, c.in[0]}});
}

Value avg_pool3d(const Call& c) { return c.graph.node("AveragePool", c.in, c.box(false)); }

Value instance_norm(const Call& c) {
  Value x = c.graph.node("InstanceNormalization", {c.in[0], c.in[1], c.in[2]},
                         {{"epsilon", static_cast<float>(kernels::kBatchNormEpsilon)}});
  if (!c.in[3].empty()) x = c.graph.node("Add", {x, c.in[3]});
  if (c.attribute("leaky_relu") == 0) return x;
  return c.graph.node("LeakyRelu", {x}, {{"alpha", kLeakyReluSlope}});
}

Value translated(const Call& call) {
  static const std::map<std::string, Value (*)(const Call&)> translations{
      {"add", bias_act},
      {"add_bias", bias_act},
      {"attention", attention},
      {"avg_pool3d", avg_pool3d},
      {"batch_norm", batch_norm},
      {"concat", concat},
      {"conv2d", conv2d},
      {"conv3d", conv3d},
      {"conv_transpose3d_concat", conv_transpose3d_concat},
      {"depthwise_conv2d", depthwise_conv2d},
      {"gated_sum", gated_sum},
      {"gelu", gelu},
      {"global_pool", global_pool},
      {"instance_norm", instance_norm},
      {"layer_norm", layer_norm},
      {"layer_scale", layer_scale},
      {"max_pool", max_pool},
      {"mean_per_image", mean_per_image},
      {"mean_pool", mean_pool},
      {"pixel_shuffle", pixel_shuffle},
      {"relu", bias_act},
      {"resize_like", resize_like},
      {"running_mean", running_mean},
      {"scale_per_image", scale_per_image},
      {"sigmoid", sigmoid},
      {"silu", silu}};
  const auto found = translations.find(call.node.op);
  if (found == translations.end()) throw InputError("the op '{}' has no translation", call.node.op);
  return found->second(call);
}

Value initializer(OnnxGraph& graph, const NamedParameter& named) {
  const Parameter& parameter = *named.parameter;
  Integers dims = parameter.dims;
  // Files give a Linear's filter two axes, and a Conv1d's three.
  if (parameter.role == Parameter::kFilter && dims.size() < 4) dims.resize(4, parameter.window);
  return graph.floats(named.name, dims, parameter.read());
}

}  // namespace

void translate(std::span<const TraceNode> nodes, const Module& weights, OnnxGraph& graph,
               std::map<std::string, Value>& values, int spatial_axes) {
  std::map<std::string, NamedParameter> parameters;
  for (const NamedParameter& named : weights.parameters()) {
    parameters.emplace(named.name, named);
    if (named.parameter->role == Parameter::kCounter) values[named.name] = "";
  }
  values[""] = "";
  for (const TraceNode& node : nodes) {
    Call call{graph, node, {}, spatial_axes};
    for (const std::string& name : node.inputs) {
      if (!values.contains(name)) values[name] = initializer(graph, parameters.at(name));
      call.in.push_back(values[name]);
    }
    values[node.output] = translated(call);
  }
}

}  // namespace unet
