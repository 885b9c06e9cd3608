#include "nn/ops/per_image.h"

#include "tests/support/op_case.h"

namespace unet::test {
namespace {

constexpr Shape kMap{3, 9, 7, 11};
constexpr Shape kTable{3, 1, 1, 11};

OpCase mean_case() {
  return {"mean",
          {activation(kMap, 1)},
          [](const Tensors& in) { return mean_per_image(in[0]); },
          [](const Arrays& in) {
            return Array::of(kTable, [&](int64_t n, auto, auto, int64_t c) {
              double sum = 0;
              for (int64_t i = 0; i < 63; ++i) sum += in[0].at(n, i / 7, i % 7, c);
              return sum / 63;
            });
          }};
}

OpCase scale_case() {
  return {"scale",
          {activation(kMap, 1), activation(kTable, 2)},
          [](const Tensors& in) { return scale_per_image(in[0], in[1]); },
          [](const Arrays& in) {
            return Array::of(kMap, [&](auto n, auto y, auto x, auto c) {
              return in[0].at(n, y, x, c) * in[1].at(n, 0, 0, c);
            });
          }};
}

UNET_TEST_OP(PerImage, (std::vector{mean_case(), scale_case()}));

}  // namespace
}  // namespace unet::test
