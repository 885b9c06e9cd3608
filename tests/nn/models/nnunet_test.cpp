#include "tests/support/nnunet.h"

#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <set>

#include "core/format.h"
#include "nn/models/nnunet/keys.h"
#include "nn/weights/state.h"
#include "tests/support/conv.h"
#include "tests/support/files.h"
#include "tests/support/volume_ops.h"

namespace unet::test {
namespace {

/// nnU-Net's networks once more, from the naive ops and the tensors as its files have them.
class Reference {
 public:
  Reference(const NnUNetOptions& options, const Network& network) : options_(options) {
    for (const auto& [name, parameter] : network.parameters()) parameters_[name] = parameter;
  }

  /// Of all heads, the finest first.
  std::vector<Array> logits(const Array& patches) const {
    std::vector<Map> maps;
    Map x{patches, {options_.patch_size[1], options_.patch_size[2]}};
    if (options_.residual) x = stack("encoder.stem", x, 1, kUnit);
    for (int64_t s = 0; s < options_.stages(); ++s) {
      const std::string stage = fmt::format("encoder.stages.{}", s);
      const int64_t depth = options_.encoder_depths[s];
      if (!options_.residual) x = stack(stage + ".0", x, depth, options_.strides[s]);
      for (int64_t b = 0; options_.residual && b < depth; ++b)
        x = block(fmt::format("{}.blocks.{}", stage, b), x, b == 0 ? options_.strides[s] : kUnit);
      maps.push_back(x);
    }

    std::vector<Array> heads(options_.stages() - 1);
    for (int64_t level = 0, s = options_.stages() - 2; s >= 0; ++level, --s) {
      const std::string up = fmt::format("decoder.transpconvs.{}", level);
      const Array enlarged = naive_conv_transpose3d(x.values, tensor(up + ".weight"), x.slice,
                                                    options_.strides[s + 1]);
      x = stack(
          fmt::format("decoder.stages.{}", level),
          {naive_concat(with_bias(enlarged, tensor(up + ".bias")), maps[s].values), maps[s].slice},
          options_.decoder_depths[level], kUnit);
      heads[s] = conv(fmt::format("decoder.seg_layers.{}", level), x, kUnit).values;
    }
    return heads;
  }

 private:
  static constexpr Index3 kUnit{1, 1, 1};

  struct Map {
    Array values;
    Extent slice;
  };

  Index3 kernel(const std::string& name) const {
    const std::vector<int64_t>& dims = parameters_.at(name)->dims;
    return {options_.is_2d ? 1 : dims[2], dims[dims.size() - 2], dims.back()};
  }

  Array tensor(const std::string& name) const {
    const std::vector<int64_t>& dims = parameters_.at(name)->dims;
    const std::vector<float> file = parameters_.at(name)->read();
    if (dims.size() == 1) return {Shape::vector(dims[0]), {file.begin(), file.end()}};
    const Shape shape = volume_shape(dims[0], kernel(name), dims[1]);
    return Array::of(shape, [&](auto k, auto z, auto yx, auto c) {
      return file[((k * shape.c + c) * shape.h + z) * shape.w + yx];
    });
  }

  Map conv(const std::string& name, const Map& x, const Index3& stride) const {
    const Window3d window{x.slice, kernel(name + ".weight"), stride};
    const Array y = naive_conv3d(x.values, tensor(name + ".weight"), window);
    return {parameters_.contains(name + ".bias") ? with_bias(y, tensor(name + ".bias")) : y,
            window.output_slice()};
  }

  Map conv_norm(const std::string& name, const Map& x, const Index3& stride) const {
    const Map y = conv(name + ".conv", x, stride);
    return {
        naive_instance_norm(y.values, tensor(name + ".norm.weight"), tensor(name + ".norm.bias")),
        y.slice};
  }

  static Map activated(const Map& x) { return {naive_leaky_relu(x.values), x.slice}; }

  Map stack(const std::string& name, Map x, int64_t depth, const Index3& stride) const {
    for (int64_t i = 0; i < depth; ++i)
      x = activated(conv_norm(fmt::format("{}.convs.{}", name, i), x, i == 0 ? stride : kUnit));
    return x;
  }

  Map block(const std::string& name, const Map& x, const Index3& stride) const {
    const Map y =
        conv_norm(name + ".conv2", activated(conv_norm(name + ".conv1", x, stride)), kUnit);
    Map skip{naive_avg_pool3d(x.values, x.slice, stride), y.slice};
    if (x.values.shape.c != y.values.shape.c) skip = conv_norm(name + ".skip.1", skip, kUnit);
    return activated({add(y.values, skip.values), y.slice});
  }

  NnUNetOptions options_;
  std::map<std::string, const Parameter*> parameters_;
};

std::vector<NnUNetOptions> narrow_networks() {
  return {narrow_nnunet({8, 16, 12}, false), narrow_nnunet({8, 16, 12}, true),
          narrow_nnunet({1, 24, 16}, false), narrow_nnunet({1, 24, 16}, true)};
}

Array patches_for(const NnUNetOptions& options) {
  return Array::normal(volume_shape(2, options.patch_size, 2), 5);
}

class NnUNetOn : public OnTarget {};
UNET_TEST_ON(NnUNetOn, dtype_targets());

TEST_P(NnUNetOn, GivesTheLogitsOfNaiveOps) {
  const double tolerance = std::max(1e-4, 20 * GetParam().rounding());  // A rounding a layer.
  for (const NnUNetOptions& options : narrow_networks()) {
    SCOPED_TRACE(fmt::format("residual {}, 2-D {}", options.residual, options.is_2d));
    const NnUNetPass pass(context(), options, 2, 3);
    pass.draw_weights();
    const Array patches = patches_for(options);
    const std::vector<Array> want = Reference(options, pass.network).logits(patches);
    const std::vector<Array> got = pass.run(patches).logits;
    ASSERT_EQ(got.size(), want.size() - 1);
    for (size_t head = 0; head < got.size(); ++head)
      EXPECT_LT(relative_error(got[head], want[head]), tolerance) << head;

    const Tensor predicted =
        pass.network.forward(upload(context(), patches, context().activation_dtype()));
    EXPECT_EQ(download(predicted).values, got[0].values);
  }
}

TEST_P(NnUNetOn, RecomputingChangesNoBit) {
  for (const bool residual : {false, true}) {
    const NnUNetOptions options = narrow_nnunet({8, 16, 12}, residual);
    NnUNetPass pass(context(), options, 2, 3);
    pass.draw_weights();
    const Array kept = pass.run(patches_for(options)).gradients;
    EXPECT_GT(norm(kept), 0);
    pass.network.set_memory_strategy({.recomputed = pass.network.traits().recomputable});
    EXPECT_EQ(pass.run(patches_for(options)).gradients.values, kept.values);
  }
}

// The counts are those of nnU-Net's own network for the Decathlon's hippocampus.
TEST(NnUNet, HasTheParametersKeysAndWorkOfTheOriginal) {
  const NnUNetOptions options = planned_nnunet({40, 56, 40}, 4);
  Context context(Device::plan(Backend::kCpu), {});
  const NnUNetPass pass(context, options, 1, 3);
  EXPECT_EQ(pass.network.parameter_count(), 5'603'177);

  std::set<std::string> keys;
  for (const auto& [name, parameter] : pass.network.parameters()) {
    keys.insert(name);
    for (const std::string& alias : alias_keys(options, name)) keys.insert(alias);
  }
  EXPECT_EQ(pass.network.parameters().size(), 68U);
  EXPECT_EQ(keys.size(), 188U);
  EXPECT_TRUE(keys.contains("decoder.encoder.stages.3.0.convs.1.all_modules.1.bias"));

  pass.network.forward(Tensor::empty(context, volume_shape(1, options.patch_size, 1), DType::kF32));
  EXPECT_NEAR(static_cast<double>(context.device().work().flops), 38.3e9, 0.05e9);
}

TEST(NnUNet, StartsAsTheOriginalDoes) {
  const auto context = Target{}.open();
  NnUNetOptions options = planned_nnunet({4, 4, 4}, 2);
  options.residual = true;
  const NnUNetPass pass(*context, options, 1, 3);
  load_state(pass.store, 0);
  std::map<std::string, double> rms;
  for (const auto& [name, parameter] : pass.network.parameters()) {
    const std::vector<float> values = parameter->read();
    const Array all{Shape::vector(std::ssize(values)), {values.begin(), values.end()}};
    rms[name] = norm(all) / std::sqrt(static_cast<double>(values.size()));
  }
  const std::string block = "encoder.stages.1.blocks.0.";
  EXPECT_NEAR(rms.at(block + "conv1.conv.weight"), std::sqrt(2.0 / (32 * 27)), 1e-3);
  EXPECT_NEAR(rms.at("decoder.transpconvs.0.weight"), std::sqrt(2.0 / (32 * 8)), 2e-3);
  EXPECT_EQ(rms.at(block + "conv1.conv.bias"), 0);
  EXPECT_DOUBLE_EQ(rms.at(block + "conv1.norm.weight"), 1);
  EXPECT_EQ(rms.at(block + "conv2.norm.weight"), 0);
}

TEST(NnUNet, RefusesAPatchThatItsStridesDoNotDivide) {
  EXPECT_THAT(message_of<InputError>([] {
                const NnUNet network(planned_nnunet({40, 56, 36}, 4), 1, 3);
              }),
              AllOf(HasSubstr("40x56x36"), HasSubstr("8x8x8")));
}

}  // namespace
}  // namespace unet::test
