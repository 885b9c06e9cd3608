#include "nn/ops/activation.h"

#include <cmath>
#include <limits>

#include "tests/support/op_case.h"

namespace unet::test {
namespace {

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

struct Function {
  std::string name;
  Tensor (*op)(const Tensor&);
  double (*reference)(double);
};

std::vector<Function> functions() {
  return {{"gelu", gelu, [](double x) { return x * std::erfc(-x / std::sqrt(2)) / 2; }},
          {"silu", silu, [](double x) { return x * logistic(x); }},
          {"sigmoid", sigmoid, logistic}};
}

std::vector<OpCase> cases() {
  std::vector<OpCase> all;
  for (const Function& f : functions()) {
    all.push_back({f.name,
                   {{OpInput::kActivation, Array::normal({2, 5, 7, 11}, 1, 3)}},
                   [=](const Tensors& in) { return f.op(in[0]); },
                   [=](const Arrays& in) {
                     return Array::of(in[0].shape,
                                      [&](auto... at) { return f.reference(in[0].at(at...)); });
                   }});
  }
  return all;
}
UNET_TEST_OP(Activation, cases());

class Activations : public OnTarget {};
UNET_TEST_ON(Activations, fp32_targets());

TEST_P(Activations, AreRightFarFromZeroAndLetNanThrough) {
  Array x = Array::of({1, 1, 500, 8}, [](auto, auto, int64_t i, int64_t c) {
              return (c % 2 == 0 ? 1 : -1) * std::pow(1.01, 4 * i + c / 2 - 1000);
            }).rounded(DType::kF32);
  x.values[0] = std::numeric_limits<double>::quiet_NaN();
  for (const Function& f : functions()) {
    const Array y = download(f.op(upload(context(), x, DType::kF32)));
    EXPECT_TRUE(std::isnan(y.values[0])) << f.name;
    for (size_t i = 1; i < x.values.size(); ++i) {
      const double want = f.reference(x.values[i]);
      ASSERT_NEAR(y.values[i], want, 5e-7 * std::max(1.0, want)) << f.name << " of " << x.values[i];
    }
  }
}

}  // namespace
}  // namespace unet::test
