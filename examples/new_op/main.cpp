// A new op, with its kernels for the CPU and the GPU:
//   new_op                 checks its gradient against finite differences
//   new_op DATA --out RUN  trains a network that uses it

#include <unet/program.h>

#include <cmath>
#include <cstdio>

#include "swish.h"

namespace {

using namespace unet;

class TwoLayers final : public Network {
 public:
  TwoLayers(int64_t bands, int64_t classes)
      : first_(*this, "first", {bands, 16}), second_(*this, "second", {16, classes}) {}

  Tensor forward(const Tensor& images) const override {
    return second_(example::swish(first_(images)));
  }

 private:
  Child<Conv> first_, second_;
};

int check_gradient() {
  Context context(Device::cpu(), {});
  const auto tensor_of = [&](const std::vector<float>& values) {
    Tensor tensor = Tensor::empty(context, Shape::vector(kPackSize), DType::kF32);
    tensor.write(values);
    return tensor;
  };
  const std::vector<float> values{-4, -2, -1, -0.5, 0, 0.5, 1, 3};
  Tensor x = tensor_of(values);
  x.set_gradient(std::make_shared<Gradient>(Gradient{.shape = x.shape()}));
  Tape tape(context);
  tape.backward(example::swish(x), tensor_of(std::vector<float>(kPackSize, 1)));

  const std::vector<float> slopes = x.gradient()->value.read<float>();
  const auto plain = [](double at) { return at / (1 + std::exp(-at)); };
  double worst = 0;
  for (int i = 0; i < kPackSize; ++i)
    worst = std::max(
        worst, std::abs(slopes[i] - (plain(values[i] + 1e-5) - plain(values[i] - 1e-5)) / 2e-5));
  std::printf("the gradient is within %.1e of finite differences\n", worst);
  return worst < 1e-6 ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 1) return check_gradient();
  return train_main(argc, argv, {.network = {"two-layers", [](int64_t bands, int64_t classes) {
                                               return std::make_unique<TwoLayers>(bands, classes);
                                             }}});
}
