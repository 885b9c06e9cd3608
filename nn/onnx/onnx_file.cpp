#include "nn/onnx/onnx_file.h"

#include <map>
#include "core/format.h"
#include "core/json.h"
#include "core/volume/plans_json.h"
#include "nn/infer/folded_network.h"
#include "nn/onnx/onnx_graph.h"
#include "nn/onnx/translate.h"

namespace unet {
namespace {

using Value = OnnxGraph::Value;

constexpr const char* kInputName = "%input";

struct Traced {
  std::vector<TraceNode> nodes;
  std::string output;

  bool operator==(const Traced&) const = default;
};

/// One forward pass on images of that size.
Traced trace_network(const ModelInfo& info, Extent size) {
  Context context(Device::plan(Backend::kCpu, {.threads = 1}), {});
  const FoldedNetwork folded(context, info);
  // With two images, neither can be taken for the whole batch.
  const Tensor images =
      Tensor::empty(context, {2, size.h, size.w, info.normalization.bands()}, DType::kF32);
  Trace trace(context);
  trace.declare(images, kInputName);
  for (const auto& [name, parameter] : folded.network().parameters())
    trace.declare(parameter->operand, name);
  const std::string output = trace.name_of(folded.network().forward(images));
  return {trace.nodes(), output};
}

/// A trace has only the branches that were taken, so other sizes must take the same.
void require_any_size(const ModelInfo& info, const Traced& traced) {
  const Extent own = info.framing.size;
  for (const Extent size : {own * 2, Extent{own.h + 1, own.w + 1}, Extent{own.h + 2, own.w + 2}}) {
    std::optional<Traced> other;
    try {
      other = trace_network(info, size);
    } catch (const Error&) {
      continue;  // The network does not take that size, so the graph need not.
    }
    if (*other != traced)
      throw NeedsFixedSize("the network runs other ops at {} than at {}", size, own);
  }
}

/// As kernels::upscale() does it: across and then down, clipped to the levels after each.
Value enlarged(OnnxGraph& graph, const ModelInfo& info, Value x) {
  const auto level = [&](float value) {
    std::vector<float> bands = info.normalization.mean;
    for (size_t c = 0; c < bands.size(); ++c)
      bands[c] = (value - bands[c]) / info.normalization.deviation[c];
    return graph.floats("", {std::ssize(bands), 1, 1}, bands);
  };
  const Value black = level(0);
  const Value white = level(1);
  const auto scale = static_cast<float>(info.scale);
  for (const std::vector<float>& scales : {std::vector<float>{1, 1, 1, scale}, {1, 1, scale, 1}}) {
    x = graph.node("Resize", {x, "", graph.floats("", {4}, scales)},
                   {{"mode", "cubic"}, {"cubic_coeff_a", -0.5F}, {"exclude_outside", int64_t{1}}});
    x = graph.node("Min", {graph.node("Max", {x, black}), white});
  }
  return x;
}

void describe_output(OnnxGraph& graph, const ModelInfo& info) {
  Json classes = Json::array();
  for (const ClassInfo& one : info.classes) classes.push_back(one.name);
  graph.describe("task", std::string(name_of(info.task)));
  graph.describe("classes", dump_json(classes));
}

void describe_images(OnnxGraph& graph, const ModelInfo& info) {
  const Extent size = info.framing.size / info.scale;
  graph.describe("size", dump_json(Json{size.h, size.w}));
  graph.describe("resize", std::string(name_of(info.framing.mode)));
  graph.describe("scale", std::to_string(info.scale));
  graph.describe("mean", dump_json(Json(info.normalization.mean)));
  graph.describe("deviation", dump_json(Json(info.normalization.deviation)));
}

void add_image_network(OnnxGraph& graph, const FoldedNetwork& folded, const std::string& name,
                       std::optional<Extent> size) {
  const ModelInfo& info = folded.info();
  OnnxGraph::Axes in{"batch", info.normalization.bands(), "height", "width"};
  OnnxGraph::Axes out{"batch", info.outputs(), "height", "width"};
  if (info.scale > 1) out = {"batch", info.outputs(), "enlarged_height", "enlarged_width"};
  if (size) {
    in = {"batch", info.normalization.bands(), size->h, size->w};
    out = {"batch", info.outputs(), size->h * info.scale, size->w * info.scale};
  }
  if (!info.output().per_pixel) out.resize(2);

  const Value input = graph.input("images", in);
  std::map<std::string, Value> values{
      {kInputName, info.scale > 1 ? enlarged(graph, info, input) : input}};
  Traced traced;
  try {
    traced = trace_network(info, size ? *size * info.scale : info.framing.size);
    translate(traced.nodes, folded.network(), graph, values);
  } catch (const InputError& error) {
    throw InputError("{} has no ONNX graph: {}", name, error.what());
  }
  if (!size) require_any_size(info, traced);
  const Value& logits = values.at(traced.output);
  graph.output("logits", info.output().per_pixel ? logits : graph.node("Flatten", {logits}), out);
  describe_images(graph, info);
}

void add_volume_network(OnnxGraph& graph, const FoldedNetwork& folded) {
  const ModelInfo& info = folded.info();
  const VolumePlans& plans = *info.volume;
  const Index3& patch = plans.patch_size();
  const int spatial_axes = plans.network.is_2d ? 2 : 3;
  const auto axes = [&](int64_t channels) {
    OnnxGraph::Axes all{"batch", channels, patch[0], patch[1], patch[2]};
    if (plans.network.is_2d) all.erase(all.begin() + 2);
    return all;
  };

  std::map<std::string, Value> values{
      {kInputName, graph.input("images", axes(std::ssize(plans.channels)))}};
  const Traced traced = trace_network(info, volume_shape(1, patch, 1).extent());
  translate(traced.nodes, folded.network(), graph, values, spatial_axes);
  graph.output("logits", values.at(traced.output), axes(info.outputs()));
  graph.describe("plans", dump_json(plans_json(plans)));
  graph.describe("dataset", dump_json(dataset_json(plans)));
}

}  // namespace

void save_onnx(const std::filesystem::path& path, const SafetensorsReader& model,
               const ModelInfo& info, std::optional<Extent> size) {
  if (info.volume && size) {
    throw InputError("{} segments volumes, so its graph has its patch's size and no other",
                     model.name());
  }
  Context context(Device::cpu({.threads = 1}), {});
  FoldedNetwork folded(context, info);
  folded.load(model);

  OnnxGraph graph;
  describe_output(graph, info);
  if (info.volume) {
    add_volume_network(graph, folded);
  } else {
    add_image_network(graph, folded, model.name(), size);
  }
  write_file(path, graph.serialize());
}

}  // namespace unet
