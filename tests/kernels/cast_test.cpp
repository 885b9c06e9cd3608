#include <bit>
#include <cmath>
#include <limits>

#include "core/half.h"
#include "kernels/cast.h"
#include "tests/support/array.h"
#include "tests/support/files.h"
#include "tests/support/target.h"

namespace unet::test {
namespace {

TEST(Half, EveryValueSurvivesAndMidpointsGoToEven) {
  for (uint16_t bits = 0; bits < 0x7BFF; ++bits) {
    const int exponent = bits >> 10;
    const int mantissa = bits & 1023;
    const double want =
        exponent == 0 ? std::ldexp(mantissa, -24) : std::ldexp(1024 + mantissa, exponent - 25);
    const auto value = static_cast<float>(std::bit_cast<Half>(bits));
    const auto next = static_cast<float>(std::bit_cast<Half>(static_cast<uint16_t>(bits + 1)));
    ASSERT_EQ(value, want);
    ASSERT_EQ(Half(-value).bits, bits | 0x8000);
    ASSERT_EQ(Half((value + next) / 2).bits, bits + (bits & 1));
  }
  EXPECT_TRUE(std::isnan(static_cast<float>(Half(std::nanf("")))));
  EXPECT_TRUE(std::isnan(static_cast<float>(BFloat16(std::bit_cast<float>(0x7FFFFFFFU)))));
}

class Cast : public OnTarget {
 protected:
  std::vector<double> through(DType narrow, const std::vector<double>& values) const {
    const Shape shape = Shape::vector(std::ssize(values));
    const Tensor middle = Tensor::empty(context(), shape, narrow);
    const Tensor back = Tensor::empty(context(), shape, DType::kF32);
    kernels::cast(stream(), upload(context(), {shape, values}, DType::kF32).view(),
                  middle.mutable_view());
    kernels::cast(stream(), middle.view(), back.mutable_view());
    return download(back).values;
  }
};
UNET_TEST_ON(Cast, fp32_targets());

TEST_P(Cast, RoundsToNearestEven) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  EXPECT_THAT(through(DType::kF16, {2049, 2051, -65519, 65520, 0x1p-25, 0x3p-25}),
              ElementsAre(2048, 2052, -65504, kInfinity, 0, 0x1p-23));
  EXPECT_THAT(through(DType::kBF16, {257, 259, 257.01, -0x1p100}),
              ElementsAre(256, 260, 258, -0x1p100));
}

TEST_P(Cast, AddsSixteenBitsIntoFp32WithoutLosingThem) {
  const Shape shape{2, 1, 3, 11};
  const Array small = Array::normal(shape, 1, 1e-3).rounded(DType::kBF16);
  const Array large = Array::normal(shape, 2).rounded(DType::kF32);
  const Tensor sum = upload(context(), large, DType::kF32);
  kernels::accumulate(stream(), upload(context(), small, DType::kBF16).view(),
                      {sum.mutable_view(), GradMode::kAdd});
  EXPECT_EQ(download(sum).values, add(large, small).rounded(DType::kF32).values);
}

}  // namespace

}  // namespace unet::test
