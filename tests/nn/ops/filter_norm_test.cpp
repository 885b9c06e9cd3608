#include "nn/ops/filter_norm.h"
#include <gtest/gtest.h>
#include <cmath>
#include "kernels/cast.h"
#include "nn/ops/conv.h"
#include "tests/support/op_case.h"

namespace unet::test {
namespace {

// Each filter is tested through a convolution of images of its own size, which is a row's dot
// product.

constexpr Shape kFilter{11, 3, 3, 35};
constexpr int64_t kRow = 315;

StoredFilter stored(const Tensor& filter) {
  const Tensor exact = Tensor::empty(filter.context(), filter.shape(), DType::kF32);
  kernels::cast(filter.context().stream(), filter.view(), exact.mutable_view());
  return {filter, exact};
}

Array row_of(const Array& array, int64_t k) {
  return {Shape::vector(kRow),
          {array.values.begin() + k * kRow, array.values.begin() + (k + 1) * kRow}};
}

Array unit(const Array& vector) { return add(Array{vector.shape}, vector, 1 / norm(vector)); }

Array times(const Array& filter, const Array& v) {
  return Array::of(Shape::vector(kFilter.n),
                   [&](auto, auto, auto, int64_t k) { return dot(row_of(filter, k), v); });
}

/// A row's layout on the device.
Tensor upload_row(Context& context, const Array& row) {
  return upload(context, {kFilter.with_batch(1), row.values}, DType::kF32)
      .slice(0, Shape::vector(9 * padded(kFilter.c)));
}

OpCase weight_case() {
  const auto reference = [](const Arrays& in) {
    return Array::of({2, 1, 1, kFilter.n}, [&](int64_t n, auto, auto, int64_t k) {
      return in[2].values[k] * dot(unit(row_of(in[1], k)), row_of(in[0], n));
    });
  };
  return {"weight",
          {activation(kFilter.with_batch(2), 1),
           {OpInput::kFilter, Array::normal(kFilter, 2)},
           vector_of(kFilter.n, 3)},
          [](const Tensors& in) {
            return conv2d(in[0], {kFilter.n, {3}, weight_norm(stored(in[1]), in[2])});
          },
          reference};
}

/// The vectors are constants, as they are in the gradient.
OpCase spectral_case() {
  const Array filter = Array::normal(kFilter, 2);
  const Array v = unit(Array::normal(Shape::vector(kRow), 3));
  const Array u = unit(times(filter, v));
  const auto run = [=](const Tensors& in) {
    Context& context = in[0].context();
    return conv2d(in[0], {kFilter.n,
                          {3},
                          spectral_norm(stored(in[1]), upload(context, u, DType::kF32),
                                        upload_row(context, v))});
  };
  const auto reference = [=](const Arrays& in) {
    return Array::of({2, 1, 1, kFilter.n}, [&](int64_t n, auto, auto, int64_t k) {
      return dot(row_of(in[1], k), row_of(in[0], n)) / dot(u, times(in[1], v));
    });
  };
  return {"spectral", {activation(kFilter.with_batch(2), 1), {OpInput::kFilter, filter}},
          run,        reference,
          false,      Mode::kRepeat};
}

UNET_TEST_OP(FilterNorm, (std::vector{weight_case(), spectral_case()}));

class PowerIteration : public OnTarget {};
UNET_TEST_ON(PowerIteration, fp32_targets());

TEST_P(PowerIteration, TakesOneStepInTrainingOnly) {
  const Array filter = Array::normal(kFilter, 2);
  const Array first_u = unit(Array::normal(Shape::vector(kFilter.n), 4));
  Array want_v{Shape::vector(kRow)};
  for (int64_t k = 0; k < kFilter.n; ++k)
    want_v = add(want_v, row_of(filter, k), first_u.values[k]);
  want_v = unit(want_v);

  const Tensor u = upload(context(), first_u, DType::kF32);
  const Tensor v = upload_row(context(), unit(Array::normal(Shape::vector(kRow), 3)));
  for (const Mode mode : {Mode::kEvaluate, Mode::kTrain, Mode::kRepeat}) {
    const ModeScope scope(context(), mode);
    spectral_norm(stored(upload(context(), filter, DType::kF32, padded(kFilter.n))), u, v);
  }
  EXPECT_LT(relative_error(download(v.slice(0, kFilter.with_batch(1))),
                           {kFilter.with_batch(1), want_v.values}),
            1e-6);
  EXPECT_LT(relative_error(download(u), unit(times(filter, want_v))), 1e-6);
}

}  // namespace
}  // namespace unet::test
