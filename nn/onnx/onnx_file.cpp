#include "nn/onnx/onnx_file.h"

#include <map>
#include "core/json.h"
#include "kernels/batch_norm.h"
#include "nn/infer/folded_network.h"
#include "nn/onnx/onnx_graph.h"

namespace unet {
namespace {

using Value = OnnxGraph::Value;
using Integers = OnnxGraph::Integers;

/// The networks of nn/models once more, in ONNX's ops. Layers go by fastai's names.
class Exporter {
 public:
  Exporter(OnnxGraph& graph, const FoldedNetwork& model)
      : graph_(graph),
        info_(model.info()),
        network_(dynamic_cast<const FastaiNetwork&>(model.network())) {
    for (const auto& [name, conv] : network_.all<Conv>()) convs_.emplace(name, conv);
    for (const auto& [name, parameter] : network_.parameters())
      parameters_.emplace(name, parameter);
  }

  Value forward(const Value& input) {
    if (info_.task == Task::kClassify) return classifier(input);
    return unet(info_.scale > 1 ? enlarged(input) : input);
  }

 private:
  Value unet(const Value& images) {
    const std::vector<Value> skips = encoder(images);
    Value x = relu(batch_norm("layers.1", skips.back()));
    x = relu(conv("layers.3.1.0", relu(conv("layers.3.0.0", x))));
    for (int level = 3; level >= 0; --level)
      x = unet_block(fmt::format("layers.{}.", 7 - level), x, skips[level]);

    x = concat(resize_like(upsample("layers.8.", x, false), images), images);
    x = relu(add(conv("layers.11.convpath.1.0", relu(conv("layers.11.convpath.0.0", x))), x));
    x = conv("layers.12.0", x);
    return info_.scale > 1 ? add(x, images) : x;
  }

  Value unet_block(const std::string& prefix, const Value& deep, const Value& skip) {
    const Value up = resize_like(upsample(prefix + "shuf.", deep, info_.decoder.blur), skip);
    Value x = concat(up, relu(batch_norm(prefix + "bn", skip)));
    x = relu(conv(prefix + "conv2.0", relu(conv(prefix + "conv1.0", x))));
    for (const char* place : {"conv2.2.", "conv2.3."}) {
      const std::string attention = prefix + place;
      if (parameters_.contains(attention + "gamma")) x = self_attention(attention, x);
    }
    return x;
  }

  Value classifier(const Value& images) {
    const Value deep = encoder(images).back();
    const Value largest = graph_.node("GlobalMaxPool", {deep});
    const Value pooled =
        batch_norm("1.2", concat(largest, graph_.node("GlobalAveragePool", {deep})));
    return graph_.node("Flatten", {conv("1.8", batch_norm("1.6", relu(conv("1.4", pooled))))});
  }

  std::vector<Value> encoder(const Value& images) {
    const ResNet& resnet = network_.encoder();
    const auto unit = [&](const ResNet::Unit* one, const Value& x) { return conv(one->conv, x); };
    Value x = images;
    for (const ResNet::Unit* one : resnet.stem()) x = relu(unit(one, x));
    std::vector<Value> maps{x};
    x = graph_.node("MaxPool", {x}, attributes_of(Window::same(3, 2)));
    for (const std::vector<ResNet::Block>& stage : resnet.stages()) {
      for (const ResNet::Block& block : stage) {
        // A row of padding that counts for nothing is reached only if the size is odd.
        Value shortcut =
            block.halves_shortcut ? mean_pool(x, {2, 2, {.bottom = 1, .right = 1}}) : x;
        if (block.shortcut != nullptr) shortcut = unit(block.shortcut, shortcut);
        for (const ResNet::Unit* one : block.path)
          x = relu(one == block.path.back() ? add(unit(one, x), shortcut) : unit(one, x));
      }
      maps.push_back(x);
    }
    return maps;
  }

  Value upsample(const std::string& prefix, const Value& x, bool blur) {
    const Value doubled = graph_.node("DepthToSpace", {relu(conv(prefix + "0.0", x))},
                                      {{"blocksize", int64_t{2}}, {"mode", "CRD"}});
    return blur ? mean_pool(doubled, {2, 1, {.top = 1, .left = 1}}) : doubled;
  }

  Value self_attention(const std::string& prefix, const Value& x) {
    const auto flat = [&](const char* name) {
      return graph_.node("Reshape", {conv(prefix + name, x), graph_.integers({0, 0, -1})});
    };
    const Value query = graph_.node("Transpose", {flat("query.0")}, {{"perm", Integers{0, 2, 1}}});
    const Value shares = graph_.node("Softmax", {graph_.node("MatMul", {query, flat("key.0")})},
                                     {{"axis", int64_t{1}}});
    const Value mixed = graph_.node("MatMul", {flat("value.0"), shares});
    const Value gated = graph_.node("Mul", {mixed, parameter(prefix + "gamma")});
    return add(graph_.node("Reshape", {gated, graph_.node("Shape", {x})}), x);
  }

  /// As kernels::upscale() does it: across and then down, clipped to the levels after each.
  Value enlarged(Value x) {
    const auto level = [&](float value) {
      std::vector<float> bands = info_.normalization.mean;
      for (size_t c = 0; c < bands.size(); ++c)
        bands[c] = (value - bands[c]) / info_.normalization.deviation[c];
      return graph_.floats("", {std::ssize(bands), 1, 1}, bands);
    };
    const Value black = level(0);
    const Value white = level(1);
    const auto scale = static_cast<float>(info_.scale);
    for (const std::vector<float>& scales :
         {std::vector<float>{1, 1, 1, scale}, {1, 1, scale, 1}}) {
      x = graph_.node(
          "Resize", {x, "", graph_.floats("", {4}, scales)},
          {{"mode", "cubic"}, {"cubic_coeff_a", -0.5F}, {"exclude_outside", int64_t{1}}});
      x = graph_.node("Min", {graph_.node("Max", {x, black}), white});
    }
    return x;
  }

  Value resize_like(const Value& x, const Value& other) {
    const Value leading = graph_.node("Shape", {x}, {{"end", int64_t{2}}});
    const Value sizes =
        graph_.node("Concat", {leading, graph_.node("Shape", {other}, {{"start", int64_t{2}}})},
                    {{"axis", int64_t{0}}});
    return graph_.node(
        "Resize", {x, "", "", sizes},
        {{"coordinate_transformation_mode", "asymmetric"}, {"nearest_mode", "floor"}});
  }

  Value conv(const std::string& name, const Value& x) { return conv(*convs_.at(name), x); }
  Value conv(const Conv& layer, const Value& x) {
    const std::string& name =
        std::ranges::find(convs_, &layer, &decltype(convs_)::value_type::second)->first;
    const Integers& dims = layer.weight().dims;
    const int64_t size = layer.window().size;
    std::vector<Value> inputs{
        x, graph_.floats(name + ".weight", {dims[0], dims[1], size, size}, layer.weight().read())};
    if (layer.bias().value.defined())
      inputs.push_back(graph_.floats(name + ".bias", {dims[0]}, layer.bias().read()));
    return graph_.node("Conv", inputs, attributes_of(layer.window()));
  }

  Value batch_norm(const std::string& name, const Value& x) {
    return graph_.node("BatchNormalization",
                       {x, parameter(name + ".weight"), parameter(name + ".bias"),
                        parameter(name + ".running_mean"), parameter(name + ".running_var")},
                       {{"epsilon", static_cast<float>(kernels::kBatchNormEpsilon)}});
  }

  static OnnxGraph::Attributes attributes_of(const Window& window) {
    const Padding& p = window.padding;
    return {{"kernel_shape", Integers(2, window.size)},
            {"strides", Integers(2, window.stride)},
            {"pads", Integers{p.top, p.left, p.bottom, p.right}}};
  }

  Value parameter(const std::string& name) {
    return graph_.floats(name, parameters_.at(name)->dims, parameters_.at(name)->read());
  }
  Value mean_pool(const Value& x, const Window& window) {
    return graph_.node("AveragePool", {x}, attributes_of(window));
  }
  Value relu(const Value& x) { return graph_.node("Relu", {x}); }
  Value add(const Value& a, const Value& b) { return graph_.node("Add", {a, b}); }
  Value concat(const Value& a, const Value& b) {
    return graph_.node("Concat", {a, b}, {{"axis", int64_t{1}}});
  }

  OnnxGraph& graph_;
  const ModelInfo& info_;
  const FastaiNetwork& network_;
  std::map<std::string, const Conv*> convs_;
  std::map<std::string, const Parameter*> parameters_;
};

void describe(OnnxGraph& graph, const ModelInfo& info) {
  Json classes = Json::array();
  for (const ClassInfo& one : info.classes) classes.push_back(one.name);
  const Extent size = info.framing.size / info.scale;
  graph.describe("task", std::string(name_of(info.task)));
  graph.describe("classes", dump_json(classes));
  graph.describe("size", dump_json(Json{size.h, size.w}));
  graph.describe("resize", std::string(name_of(info.framing.mode)));
  graph.describe("scale", std::to_string(info.scale));
  graph.describe("mean", dump_json(Json(info.normalization.mean)));
  graph.describe("deviation", dump_json(Json(info.normalization.deviation)));
}

}  // namespace

void save_onnx(const std::filesystem::path& path, const SafetensorsReader& model,
               std::optional<Extent> size) {
  const ModelInfo info = read_model_info(model);
  Context context(Device::cpu({.threads = 1}), {});
  FoldedNetwork network(context, info);
  network.load(model);

  OnnxGraph::Axes in{"batch", info.normalization.bands(), "height", "width"};
  OnnxGraph::Axes out{"batch", info.outputs(), "height", "width"};
  if (info.scale > 1) out = {"batch", info.outputs(), "enlarged_height", "enlarged_width"};
  if (size) {
    in = {"batch", info.normalization.bands(), size->h, size->w};
    out = {"batch", info.outputs(), size->h * info.scale, size->w * info.scale};
  }
  if (info.task == Task::kClassify) out.resize(2);

  OnnxGraph graph;
  graph.output("logits", Exporter(graph, network).forward(graph.input("images", in)), out);
  describe(graph, info);
  write_file(path, graph.serialize());
}

}  // namespace unet
