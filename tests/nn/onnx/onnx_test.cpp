// What cannot be exported. tests/python/test_onnx.py runs the graphs that can.
#include "core/op.h"
#include "nn/layers/conv.h"
#include "nn/onnx/onnx_file.h"
#include "nn/ops/bias.h"
#include "nn/ops/pools.h"
#include "tests/support/files.h"
#include "tests/support/target.h"

namespace unet::test {
namespace {

using Then = std::function<Tensor(const Tensor&)>;

struct ConvThen final : Network {
  explicit ConvThen(Then then) : then(std::move(then)) {}
  Tensor forward(const Tensor& images) const override { return then(conv(images)); }

  Then then;
  Child<Conv> conv{*this, "conv", {3, 2}};
};

std::string export_error(const Then& then, std::optional<Extent> size = {}) {
  const TempFolder folder;
  const OwnNetwork own{"own", [&](int64_t, int64_t) { return std::make_unique<ConvThen>(then); }};
  const auto context = Target{}.open();
  const ConvThen network(then);
  save_model(folder / "model", {*context, network, ParameterStore::Use::kInference},
             {"own", {{"a"}, {"b"}}, {{16, 16}}}, 0);
  const SafetensorsReader file(folder / "model");
  std::string error = message_of<InputError>(
      [&] { save_onnx(folder / "graph", file, read_model_info(file, own), size); });
  EXPECT_EQ(exists(folder / "graph"), error == "(nothing was thrown)");
  return error;
}

TEST(Onnx, NamesAnOpThatItCannotHold) {
  EXPECT_THAT(export_error(blur), HasSubstr("nothing was thrown"));
  const auto swish = [](bool traced) {
    return [traced](const Tensor& x) {
      const Op op("swish", {x});
      const Tensor y = op.output(x.shape());
      if (traced) op.trace(y);
      return relu(y);
    };
  };
  EXPECT_THAT(export_error(swish(false)), HasSubstr("'swish' cannot be traced"));
  EXPECT_THAT(export_error(swish(true)), HasSubstr("'swish' has no translation"));
}

TEST(Onnx, RefusesATensorFromNowhere) {
  const auto constant = [](const Tensor& x) {
    return add(x, Tensor::zeros(x.context(), x.shape(), x.dtype()));
  };
  EXPECT_THAT(export_error(constant), HasSubstr("neither the input"));
  EXPECT_THAT(export_error([](const Tensor& x) { return x.image(0); }),
              HasSubstr("neither the input"));
}

TEST(Onnx, ABranchOnTheSizeNeedsAFixedOne) {
  const auto branch = [](const Tensor& x) { return x.extent().h % 2 == 0 ? x : blur(x); };
  EXPECT_THAT(export_error(branch), HasSubstr("other ops at 17x17"));
  EXPECT_THAT(export_error(branch, Extent{17, 17}), HasSubstr("nothing was thrown"));
}

}  // namespace
}  // namespace unet::test
