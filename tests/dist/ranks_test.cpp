#include <algorithm>
#include <cmath>

#include "core/tape.h"
#include "dist/collectives.h"
#include "nn/ops/batch_norm.h"
#include "nn/ops/bias.h"
#include "nn/optim/buckets.h"
#include "tests/support/array.h"
#include "tests/support/ranks.h"
#include "tests/support/training.h"

namespace unet::test {
namespace {

class Ranks : public testing::TestWithParam<Target> {};
UNET_TEST_ON(Ranks, fp32_targets());

TEST_P(Ranks, EveryCallOfTheCommunicator) {
  on_ranks(3, GetParam(), [](Context& context) {
    Communicator& ranks = context.communicator();
    Stream& stream = context.stream();
    const int rank = ranks.rank();
    const auto pair = [&](DType dtype) {
      return upload(context, {Shape::vector(2), {rank + 1.0, 10.0 * rank}}, dtype);
    };

    const Tensor beside = pair(DType::kF32);
    ranks.start_all_reduce(stream, beside.mutable_view());
    for (const DType dtype : {DType::kF32, DType::kF64, DType::kI64}) {
      const Tensor sum = pair(dtype);
      ranks.all_reduce(stream, sum.mutable_view());
      EXPECT_THAT(download(sum).values, ElementsAre(6, 30));
    }
    ranks.join(stream);
    EXPECT_THAT(download(beside).values, ElementsAre(6, 30));

    const Tensor mine = pair(DType::kU8);
    const Tensor all = Tensor::empty(context, Shape::vector(6), DType::kU8);
    ranks.all_gather(stream, mine.view(), all.mutable_view());
    EXPECT_THAT(download(all).values, ElementsAre(1, 0, 2, 10, 3, 20));

    // Two messages to the next rank in a ring, which only their order tells apart.
    const auto part = [](const Tensor& t, int64_t i) {
      return t.slice(i, Shape::vector(1)).mutable_view();
    };
    const int next = (rank + 1) % 3;
    const int previous = (rank + 2) % 3;
    const Tensor received = Tensor::empty(context, Shape::vector(2), DType::kU8);
    ranks.exchange(stream,
                   std::vector<Communicator::Send>{{next, part(mine, 0)}, {next, part(mine, 1)}},
                   std::vector<Communicator::Receive>{{previous, part(received, 0)},
                                                      {previous, part(received, 1)}});
    EXPECT_THAT(download(received).values, ElementsAre(previous + 1, 10 * previous));

    ranks.broadcast(stream, mine.mutable_view(), 2);
    EXPECT_THAT(download(mine).values, ElementsAre(3, 20));
  });
}

TEST_P(Ranks, SyncedBatchNormEqualsOneRanksWithUnequalSharesAndAHugeMean) {
  struct Result {
    Array y, dx, variance;
  };
  const auto pass = [](Context& context, int64_t first, int64_t count) {
    const Shape shape{3, 9, 7, 5};
    const auto share = [&](const Array& whole) {
      return upload(context,
                    Array::of(shape.with_batch(count),
                              [&](auto n, auto... rest) { return whole.at(first + n, rest...); }),
                    DType::kF32);
    };
    const auto ones = [&] {
      return upload(context, Array::normal(Shape::vector(5), 0, 0, 1), DType::kF32);
    };
    const BatchNormOperands state{ones(), ones(), ones(), ones(),
                                  Tensor::zeros(context, Shape::vector(1), DType::kI64)};
    Tensor x = share(Array::normal(shape, 1, 1, 1e4));
    x.set_gradient(std::make_shared<Gradient>(Gradient{x.shape()}));
    const ModeScope training(context, Mode::kTrain);
    Tape tape(context);
    const Tensor y = batch_norm(x, state);
    tape.backward(y, share(Array::normal(shape, 2)));
    return Result{download(y), download(x.gradient()->value), download(state.running_variance)};
  };
  on_ranks(
      3, GetParam(),
      [&](Context& context) {
        const int rank = context.communicator().rank();
        const int64_t first = rank == 0 ? 0 : 2;
        const Result got = pass(context, first, 2 - rank);  // Two images, one, and none.
        const Result whole = pass(*Target{}.open(), 0, 3);
        const auto mine = [&](const Array& a) {
          return Array::of(got.y.shape,
                           [&](auto n, auto... rest) { return a.at(first + n, rest...); });
        };
        EXPECT_LT(relative_error(got.y, mine(whole.y)), 1e-5);
        EXPECT_LT(relative_error(got.dx, mine(whole.dx)), 1e-5);
        EXPECT_LT(relative_error(got.variance, whole.variance), 1e-6);
      },
      true);
}

class Fp16Ranks : public Ranks {};
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Fp16Ranks);
UNET_TEST_ON(Fp16Ranks, fp16_targets());

TEST_P(Fp16Ranks, AnOverflowOnOneSkipsTheStepOnAll) {
  on_ranks(3, GetParam(), [](Context& context) {
    const TinyRun run({32, 32}, 3);
    const auto rank = run.start(context, 2);
    Learner& learner = rank->learner();
    const auto step_with = [&](float scale) {
      learner.stepper().loss_scale().write(std::vector<float>{scale, 0, 0, 0, 0, 0, 0, 0});
      return TinyRun::train(*rank, 1)[0];
    };
    const std::vector<float> before = learner.store().weights().read<float>();
    const float scale = context.communicator().rank() == 1 ? 0x1p40F : 64;
    const kernels::StepStatus status = step_with(scale);
    EXPECT_FALSE(status.usable());
    EXPECT_EQ(status.loss_scale, scale / 2);
    EXPECT_EQ(learner.store().weights().read<float>(), before);
    EXPECT_TRUE(step_with(64).usable());
    EXPECT_NE(learner.store().weights().read<float>(), before);
  });
}

TEST(Collectives, CarryAnyPackableValueExactly) {
  using Value = std::tuple<std::optional<int>, std::vector<double>, std::string>;
  const auto value_of = [](int rank) {
    return Value{rank == 1 ? std::nullopt : std::optional(rank), {0.1 * rank, INFINITY}, "\xFF"};
  };
  on_group(3, [&](dist::ProcessGroup& group) {
    EXPECT_EQ(dist::broadcast(group, value_of(group.rank())), value_of(0));
    EXPECT_THAT(dist::all_gather(group, value_of(group.rank())),
                ElementsAre(value_of(0), value_of(1), value_of(2)));
    EXPECT_TRUE(std::isnan(dist::broadcast<double>(group, NAN)));
  });
}

TEST(Buckets, GoOutInOrderAfterTheirLastContributionAndSkipWhatIsBetween) {
  using Slice = std::pair<int64_t, int64_t>;
  struct Recorder : NoPeers {
    Recorder() : NoPeers(0, 2) {}
    void start_all_reduce(Stream& /*stream*/, View values) override {
      sent.emplace_back(values.as<float>() - base, values.elements());
      first_values.push_back(*values.as<float>());
    }
    const float* base = nullptr;
    std::vector<Slice> sent;
    std::vector<float> first_values;
  };
  Context context(Device::cpu(), {}, std::make_unique<Recorder>());
  auto& recorder = static_cast<Recorder&>(context.communicator());
  const Tensor flat = Tensor::zeros(context, Shape::vector(48), DType::kF32);
  recorder.base = flat.view().as<float>();

  const Shape shape = Shape::vector(8);
  std::vector<Tensor> biases;
  std::vector<GradientBuckets::Member> members;
  for (const int64_t offset : {0, 16, 32}) {
    members.push_back(
        {std::make_shared<Gradient>(Gradient{.shape = shape, .value = flat.slice(offset, shape)}),
         offset, 8});
    biases.emplace_back(Tensor::zeros(context, shape, DType::kF32))
        .set_gradient(members.back().gradient);
  }
  GradientBuckets buckets(flat, members);

  // The first is used twice, and so is finished after the second. The third is not used.
  Tape tape(context);
  const Tensor y =
      add_bias(add_bias(add_bias(Tensor::zeros(context, shape, DType::kF32), biases[0]), biases[1]),
               biases[0]);
  tape.backward(y, upload(context, Array::normal(shape, 0, 0, 1), DType::kF32));
  EXPECT_THAT(recorder.sent, ElementsAre(Slice{0, 8}, Slice{16, 8}));
  buckets.finish();
  EXPECT_EQ(recorder.sent.back(), (Slice{32, 8}));
  EXPECT_THAT(recorder.first_values, ElementsAre(2, 1, 0));
}

}  // namespace

}  // namespace unet::test
