#include <gtest/gtest.h>

#include <algorithm>
#include <iostream>
#include <utility>

#include "core/format.h"
#include "core/tape.h"
#include "kernels/cuda/cudnn.h"
#include "nn/layers/parameter_store.h"
#include "nn/models/unet/unet.h"
#include "nn/ops/conv.h"
#include "tests/sim/machine.h"
#include "tests/support/files.h"
#include "tests/support/nnunet.h"
#include "tests/support/op_case.h"

namespace unet::test {
namespace {

using kernels::cuda::ConvCall;

/// The calls of one training pass of ResNet-34's U-Net.
std::set<ConvCall> calls_of(Shape images, Precision precision) {
  Context context(Device::plan(Backend::kCuda), {precision});
  const UNet model({architecture_named("resnet34"), 3, 12});
  const ParameterStore store(context, model, ParameterStore::Use::kTraining);
  const ModeScope training(context, Mode::kTrain);
  Tape tape(context);
  const Tensor logits = model.forward(Tensor::empty(context, images, context.activation_dtype()));
  tape.backward(logits, Tensor::empty(context, logits.shape(), logits.dtype()));
  return context.device().attachment<kernels::cuda::PlannedConvCalls>().calls;
}

/// The real cuDNN chooses here, from the card's properties.
class SimEngines : public testing::TestWithParam<const char*> {
 protected:
  ~SimEngines() override { sim::machine().card = usual; }

  const sim::Card* usual = std::exchange(sim::machine().card, &sim::card_named(GetParam()));
  std::unique_ptr<Device> gpu = Device::cuda(0);
};
INSTANTIATE_TEST_SUITE_P(, SimEngines,
                         testing::Values("H100", "RTX3090", "RTX4090", "RTX5090", "T4"),
                         [](const auto& card) { return card.param; });

TEST_P(SimEngines, EveryHalfPrecisionConvolutionGetsTensorCores) {
  int64_t count = 0;
  int64_t coarse = 0;
  int64_t workspace = 0;
  for (const Precision precision : {Precision::kBf16, Precision::kFp16}) {
    if (!supports(gpu->info(), precision)) continue;
    for (const Shape images :
         {Shape{16, 800, 800, 3}, Shape{16, 1200, 1200, 3}, Shape{1, 6000, 3000, 3}}) {
      for (const ConvCall& call : calls_of(images, precision)) {
        const kernels::cuda::ConvEngine engine = choose_engine(*gpu, call);
        EXPECT_TRUE(engine.tensor_cores) << call.describe();
        EXPECT_LT(std::max(call.x.pixels() * call.x.c, call.y.pixels() * call.y.c),
                  int64_t{1} << 31);
        ++count;
        coarse += int{engine.reduced_precision_sums};
        workspace = std::max(workspace, engine.workspace_bytes);
      }
    }
  }
  std::cout << count << " calls, " << coarse << " with 16-bit sums, at most "
            << format_bytes(workspace) << " of workspace\n";
  EXPECT_GT(count, 200);
}

TEST_P(SimEngines, SoDoesEveryConvolutionOfVolumesUnlessItIsFp32) {
  NnUNetOptions thick_slices = planned_nnunet({20, 320, 256}, 3);
  thick_slices.kernel_sizes[0] = {1, 3, 3};
  thick_slices.strides[1] = {1, 2, 2};
  for (const Precision precision : {Precision::kBf16, Precision::kFp16, Precision::kFp32}) {
    if (!supports(gpu->info(), precision)) continue;
    std::set<ConvCall> calls = planned_calls(planned_nnunet({128, 128, 128}, 6), precision);
    calls.merge(planned_calls(planned_nnunet({256, 256, 256}, 6), precision));
    calls.merge(planned_calls(thick_slices, precision));
    EXPECT_GT(calls.size(), 100U);
    for (const ConvCall& call : calls) {
      EXPECT_EQ(choose_engine(*gpu, call).tensor_cores, precision != Precision::kFp32)
          << call.describe();
      EXPECT_LT(std::max(call.x.pixels() * call.x.c, call.y.pixels() * call.y.c), int64_t{1} << 31);
    }
  }
}

TEST_P(SimEngines, Fp32NeverGetsThemAndTf32Does) {
  for (const Precision precision : {Precision::kFp32, Precision::kTf32}) {
    if (!supports(gpu->info(), precision)) continue;
    for (const ConvCall& call : calls_of({4, 800, 800, 3}, precision)) {
      EXPECT_EQ(choose_engine(*gpu, call).tensor_cores, call.tf32) << call.describe();
    }
  }
}

TEST(SimTuning, TakesTheFastestEngineOnceAndLeavesTheResultsAlone) {
  const OpCase op{.inputs = {activation({2, 16, 16, 32}, 1),
                             {OpInput::kFilter, Array::normal({32, 3, 3, 32}, 2)}},
                  .run = [](const Tensors& in) {
                    return conv2d(in[0], {32, Window::same(3), in[1]}, {.residual = in[0]});
                  }};
  const ConvCall call{
      .dtype = DType::kBF16, .window = Window::same(3), .x = {2, 16, 16, 32}, .y = {2, 16, 16, 32}};
  const Target gpu{{0}, Precision::kBf16};
  const auto plain = gpu.open();
  const TempFolder folder;
  const DeviceOptions tuning{
      .workspace_bytes = 8 << 20, .autotune = true, .tuning_folder = folder.path()};
  const auto tuned = gpu.open(tuning);
  const int64_t first = choose_engine(plain->device(), call).index;

  const auto usual = std::exchange(sim::machine().engine_ticks,
                                   [&](int64_t engine) { return engine == first ? 9 : 1; });
  const auto launches_for = [&](Context& context) {
    sim::machine().counters = {};
    run_op(op, context);
    return sim::machine().counters.launches;
  };
  const int64_t untuned = launches_for(*plain);
  EXPECT_GT(launches_for(*tuned), untuned + int64_t{3} * 8 * 4);  // Over eight engines a pass.
  EXPECT_TRUE(run_op(op, *tuned) == run_op(op, *plain));
  sim::machine().engine_ticks = usual;
  const int64_t fastest = choose_engine(tuned->device(), call).index;
  EXPECT_NE(fastest, first);
  EXPECT_EQ(choose_engine(plain->device(), call).index, first);

  const auto later = gpu.open(tuning);
  EXPECT_EQ(launches_for(*later), untuned);
  EXPECT_EQ(choose_engine(later->device(), call).index, fastest);
}

}  // namespace

}  // namespace unet::test
