#include <algorithm>
#include <cmath>
#include <iostream>

#include "core/format.h"
#include "core/noise.h"
#include "kernels/cast.h"
#include "kernels/cuda/conv.h"
#include "kernels/scalar.h"
#include "nn/ops/conv.h"
#include "nn/train/learner.h"
#include "tests/card/card.h"
#include "tests/support/array.h"
#include "tests/support/nnunet.h"

namespace unet::test {

GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Card);
INSTANTIATE_TEST_SUITE_P(, Card, testing::ValuesIn([] {
                           const std::vector<Target> all = half_targets();  // What auto picks.
                           return all.empty() ? all : std::vector{all.back()};
                         }()),
                         testing::PrintToStringParamName());

namespace {

using kernels::cuda::ConvCall;
using kernels::cuda::ConvPass;

std::set<ConvCall> planned_calls(const Network::Options& network, Shape images,
                                 Precision precision) {
  Context context(Device::plan(Backend::kCuda), {precision});
  Learner learner(context, {network});
  learner.step(StepInput::whole({Tensor::empty(context, images, context.activation_dtype()),
                                 Tensor::empty(context, images.with_channels(1), DType::kU8)},
                                images.n));
  return context.device().attachment<kernels::cuda::PlannedConvCalls>().calls;
}

/// The call's result. In fp32, it is cut into pieces, exact, and followed by a kernel of ours.
Tensor result_of(Context& context, const ConvCall& call, DType dtype) {
  const auto noise = [&](Shape shape, uint64_t seed, DType type, float deviation = 1) {
    const Tensor tensor = Tensor::empty(context, shape, type);
    fill_with_noise(tensor, seed, deviation);
    return tensor;
  };
  // Small enough that no sum over pixels overflows fp16.
  Tensor x = noise(call.x, 1, dtype, 0.25);
  Tensor y = noise(call.y, 2, dtype, 0.25);
  Tensor w = noise(call.w(), 3, call.pass == ConvPass::kWeightGrad ? DType::kF32 : dtype, 0.0625);
  const kernels::Convolution conv{.window = call.window, .slices = call.slices};
  const GradMode mode = call.adds ? GradMode::kAdd : GradMode::kOverwrite;
  Stream& stream = context.stream();
  if (call.pass == ConvPass::kInputGrad) {
    kernels::conv_input_grad(stream, conv, y.view(), w.view(), {x.mutable_view(), mode});
    return x;
  }
  if (call.pass == ConvPass::kWeightGrad) {
    kernels::conv_weight_grad(stream, conv, x.view(), y.view(), {w.mutable_view(), mode});
    return w;
  }
  if (!call.fused.bias) {
    kernels::cuda::conv_forward_into(stream, conv, x.view(), w.view(), {y.mutable_view(), mode});
    return y;
  }
  const Tensor bias = noise(Shape::vector(call.y.c), 4, DType::kF32);
  const Tensor residual = call.fused.residual ? noise(call.y, 5, dtype) : Tensor();
  kernels::conv_forward(stream, conv, x.view(), w.view(),
                        {bias.view(), residual.view(), call.fused.relu}, y.mutable_view());
  return y;
}

/// The relative error of each stretch, so that a few wrong rows do not vanish in the mean.
std::vector<double> errors_by_stretch(const Tensor& got, const Tensor& want) {
  constexpr int64_t kStretch = 1 << 21;
  Context& context = got.context();
  Stream& stream = context.stream();
  const Tensor minus_one = upload(context, {Shape::vector(1), {-1}}, DType::kF32);
  const auto length = [&](const Tensor& values) {
    const Tensor sum = Tensor::empty(context, Shape::vector(1), DType::kF32);
    kernels::dot(stream, values.view(), values.view(), {sum.mutable_view(), GradMode::kOverwrite});
    return std::sqrt(sum.read<float>()[0]);
  };
  std::vector<double> errors;
  const int64_t packs = want.view().elements() / kPackSize;
  const int64_t stretches = ceil_div(packs * kPackSize, kStretch);
  for (int64_t index = 0; index < stretches; ++index) {
    const Interval part = Interval{0, packs}.part(index, stretches);
    const Shape shape = Shape::matrix(part.size(), kPackSize);
    const Tensor wanted = want.slice(part.first * kPackSize, shape);
    const Tensor error = Tensor::empty(context, shape, DType::kF32);
    kernels::cast(stream, got.slice(part.first * kPackSize, shape).view(), error.mutable_view());
    kernels::scale(stream, minus_one.view(), wanted.view(), {},
                   {error.mutable_view(), GradMode::kAdd});
    const double relative = length(error) / length(wanted);
    errors.push_back(std::isnan(relative) ? INFINITY : relative);
  }
  return errors;
}

double worst_error(const Tensor& got, const Tensor& want) {
  return std::ranges::max(errors_by_stretch(got, want));
}

/// Shows whether the fault lies at the seams of the pieces, at an end, or everywhere.
std::string where_they_differ(const Tensor& got, const Tensor& want) {
  std::string text = "; from first to last, its stretches differ by";
  for (const double error : errors_by_stretch(got, want)) text += fmt::format(" {:.3f}", error);
  return text;
}

/// Tells which of a gradient's two results is the wrong one.
std::string judged_by_cpu(const ConvCall& call, const Tensor& got, const Tensor& want) {
  if (call.pass == ConvPass::kForward) return "";
  Context cpu(Device::cpu(), {});
  const Tensor truth = Tensor::empty(want.context(), want.shape(), DType::kF32);
  truth.write(result_of(cpu, call, DType::kF32).read<float>());
  return fmt::format("; against the CPU it is off by {:.1e}, and in fp32 by {:.1e}",
                     worst_error(got, truth), worst_error(want, truth));
}

void expect_as_in_fp32(Context& context, const std::set<ConvCall>& calls, double rounding) {
  double worst = 0;
  for (const ConvCall& call : calls) {
    const Tensor got = result_of(context, call, call.dtype);
    const Tensor want = result_of(context, call, DType::kF32);
    const double error = worst_error(got, want);
    // The operands are exact, so it is one rounding, or a few where an engine sums in 16 bits.
    EXPECT_LT(error, 4 * rounding)
        << call.describe() << (call.adds ? ", added to its result" : "")
        << where_they_differ(got, want) << judged_by_cpu(call, got, want);
    worst = std::max(worst, error);
  }
  std::cout << calls.size() << " calls; the worst relative error is " << worst << '\n';
}

// cuDNN picks other engines at these sizes than at those of the op tests.
TEST_P(Card, EveryPlannedConvolutionMatchesPlainFp32) {
  const std::vector<Shape> sizes = full_size()
                                       ? std::vector<Shape>{{8, 800, 800, 3}, {1, 6000, 3000, 3}}
                                       : std::vector<Shape>{{2, 32, 64, 3}};
  std::set<ConvCall> calls;
  for (const Shape images : sizes) {
    for (const DecoderKind decoder : {DecoderKind::kFastai, DecoderKind::kSmp}) {
      calls.merge(planned_calls({architecture_named(full_size() ? "resnet34" : "tiny"),
                                 3,
                                 12,
                                 TaskKind::kSegment,
                                 {.kind = decoder}},
                                images, GetParam().precision));
    }
  }
  EXPECT_GT(calls.size(), 50U);
  expect_as_in_fp32(*open(), calls, GetParam().rounding());
}

TEST_P(Card, VolumeConvolutionsMatchPlainFp32) {
  std::set<ConvCall> calls;
  for (const NnUNetOptions& options : full_size() ? std::vector{planned_nnunet({128, 128, 128}, 6),
                                                                planned_nnunet({256, 256, 256}, 2)}
                                                  : std::vector{planned_nnunet({8, 8, 8}, 2)}) {
    calls.merge(test::planned_calls(options, GetParam().precision));
  }
  EXPECT_GT(calls.size(), 15U);
  expect_as_in_fp32(*open(), calls, GetParam().rounding());
}

TEST_P(Card, NoReluHidesNanFromAPredictionInFp16) {
  const Shape shape = full_size() ? Shape{8, 800, 800, 104} : Shape{1, 8, 8, 16};
  const auto lets_nan_through = [&](Precision precision, Mode mode) {
    const auto context = open(precision);
    const ModeScope scope(*context, mode);
    const DType dtype = context->activation_dtype();
    const Tensor x = Tensor::zeros(*context, shape, dtype);
    context->stream().fill(x.slice(0, Shape::vector(kPackSize)).mutable_view(), 0xFF);
    const Tensor y =
        conv2d(x,
               {shape.c, Window::same(3), Tensor::zeros(*context, {shape.c, 3, 3, shape.c}, dtype),
                Tensor::zeros(*context, Shape::vector(shape.c), DType::kF32)},
               {.relu = true});
    return std::isnan(download(y.slice(0, Shape::vector(kPackSize))).values[0]);
  };
  EXPECT_TRUE(lets_nan_through(Precision::kFp16, Mode::kEvaluate));
  std::cout << "cuDNN's own ReLU "
            << (lets_nan_through(GetParam().precision, Mode::kTrain) ? "keeps" : "hides")
            << " NaN\n";
}

}  // namespace
}  // namespace unet::test
