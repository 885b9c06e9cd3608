// A program written against release 0.1, with the members that have been renamed since. It sees
// only the installed headers.
#include <unet/nn.h>

#include <cstdio>

namespace {

using namespace unet;

BatchNorm::Options assigned() {
  BatchNorm::Options options{8};
  options.first_gain = 0.25;
  return options;
}

struct Old final : Network {
  Tensor forward(const Tensor& x) const override { return x.bands() ? x.with_bands(nullptr) : x; }

  Child<BatchNorm> named{*this, "named", {.channels = 8, .first_bias = 2, .first_gain = 0.5}};
  Child<BatchNorm> later{*this, "later", assigned()};
  Child<Conv> conv{*this, "conv", {8, 8}};
};

}  // namespace

int main() {
  Old old;
  old.set_savings({.micro_batches = 3});
  const auto first_value = [&](int index) { return old.parameters()[index].parameter->init.scale; };
  const bool kept = first_value(0) == 0.5 && first_value(1) == 2 && first_value(5) == 0.25 &&
                    old.all<BatchNorm>().size() == 2 && old.all<Conv>()[0].first == "conv" &&
                    old.savings().micro_batches == 3 &&
                    Device::cpu({.threads = 1, .tunes = true})->options().autotune;
  std::puts(kept ? "the names of release 0.1 mean what they did" : "an old name has changed");
  return kept ? 0 : 1;
}
