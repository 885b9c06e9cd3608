#include "nn/ops/sequence/slicing.h"

#include <array>

#include "core/error.h"
#include "tests/support/files.h"
#include "tests/support/op_case.h"

namespace unet::test {
namespace {

constexpr Shape kWhole{4, 3, 5, 19};

using Index = std::array<int64_t, 4>;

Shape with_length(int axis, int64_t length) {
  Index sizes{kWhole.n, kWhole.h, kWhole.w, kWhole.c};
  sizes[axis] = length;
  return {sizes[0], sizes[1], sizes[2], sizes[3]};
}

double value_at(const Array& array, const Index& i) { return array.at(i[0], i[1], i[2], i[3]); }

OpCase narrow_case(const std::string& name, int axis, int64_t start, int64_t length) {
  return {name,
          {activation(kWhole, 1)},
          [=](const Tensors& in) { return narrow(in[0], static_cast<Axis>(axis), start, length); },
          [=](const Arrays& in) {
            return Array::of(with_length(axis, length), [&](auto... coordinates) {
              Index index{coordinates...};
              index[axis] += start;
              return value_at(in[0], index);
            });
          }};
}

UNET_TEST_OP(Narrow, (std::vector{narrow_case("batch", 0, 1, 2), narrow_case("height", 1, 2, 1),
                                  narrow_case("time", 2, 1, 4), narrow_case("channels", 3, 3, 10),
                                  narrow_case("whole_packs", 3, 8, 3)}));

OpCase cat_case(const std::string& name, int axis) {
  constexpr std::array<int64_t, 3> kLengths{3, 1, 9};
  std::vector<OpInput> inputs;
  inputs.reserve(kLengths.size());
  for (const int64_t length : kLengths)
    inputs.push_back(activation(with_length(axis, length), length));
  return {name, inputs, [=](const Tensors& in) { return cat(in, static_cast<Axis>(axis)); },
          [=](const Arrays& in) {
            return Array::of(with_length(axis, 13), [&](auto... coordinates) {
              Index index{coordinates...};
              size_t part = 0;
              while (index[axis] >= kLengths[part]) index[axis] -= kLengths[part++];
              return value_at(in[part], index);
            });
          }};
}

UNET_TEST_OP(Cat,
             (std::vector{cat_case("batch", 0), cat_case("time", 2), cat_case("channels", 3)}));

TEST(Slicing, RefusesWhatDoesNotFit) {
  Context context(Device::cpu(), {});
  const Tensor x = Tensor::zeros(context, kWhole, DType::kF32);
  EXPECT_THAT(message_of<Error>([&] { narrow(x, Axis::kTime, 3, 3); }), HasSubstr("do not fit"));
  EXPECT_THAT(message_of<Error>([&] {
                cat({x, narrow(x, Axis::kBatch, 0, 1)}, Axis::kTime);
              }),
              HasSubstr("expected a further input"));
}

}  // namespace
}  // namespace unet::test
