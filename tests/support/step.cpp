#include "tests/support/step.h"

#include <gtest/gtest.h>
#include "core/format.h"
#include "core/image/labels.h"
#include "nn/models/encoders/convnext.h"
#include "nn/models/encoders/efficientnet.h"
#include "nn/models/encoders/resnet.h"
#include "nn/train/tasks/task.h"
#include "nn/weights/state.h"
#include "tests/support/target.h"

namespace unet::test {
namespace {

constexpr int64_t kClasses = 5;

bool restores(LossKind loss) { return std::ranges::count(restore_task().losses(), loss) > 0; }

}  // namespace

StepCase::Result StepCase::Result::of(const Learner& learner, double loss) {
  const ParameterStore& store = learner.store();
  Result result{store.context().precision(),
                loss,
                {},
                download(store.statistics()),
                store.counters().read<int64_t>()};
  for (const ParameterStore::Slot& slot : store.slots())
    result.gradients.push_back(download(slot.gradient->value));
  return result;
}

std::vector<StepCase> StepCase::of_smp(Shape shape) {
  const DecoderOptions smp{.kind = DecoderKind::kSmp};
  return {
      {.shape = shape, .loss = LossKind::kMse, .decoder = smp},
      {.shape = shape, .decoder = smp, .encoder = {"convnext", "", convnext({{1, 1, 1, 1}, 8})}},
      {.shape = shape,
       .decoder = smp,
       .encoder = {"efficientnet", "", efficientnet({0.125, 0.25})}}};
}

std::unique_ptr<Learner> StepCase::learner(Context& context, const MemoryStrategy& strategy) const {
  const Architecture architecture{
      "narrow", "",
      resnet({.blocks = {1, 1, 1, 1}, .widths = {16, 16, 16, 32, 32}, .resnet_d = xresnet})};
  const TaskKind task = restores(loss) ? TaskKind::kRestore : TaskKind::kSegment;
  auto made = std::make_unique<Learner>(
      context,
      Learner::Options{{encoder.make ? encoder : architecture, shape.c,
                        restores(loss) ? shape.c : kClasses, task, decoder, restores(loss)},
                       {loss, ClassList(kClasses), {}, shape.c}},
      strategy);
  load_state(made->store(), 1);
  for (const auto& [name, parameter] : made->store().parameters()) {
    if (!parameter->trained()) continue;
    std::vector<float> values = parameter->read();
    const Random noise = Random(2).fork(name);
    for (size_t i = 0; i < values.size(); ++i) values[i] += 0.03F * noise.normal(i);
    parameter->value.write(parameter->to_stored(values));
  }
  made->store().refresh_half_weights();
  if (const ParameterStore* features = made->loss().feature_store()) load_state(*features, 3);
  made->stepper().begin_phase(frozen);
  made->stepper().loss_scale().write(std::vector(kPackSize, loss_scale(context)));
  return made;
}

data::Batch StepCase::batch(Context& context, Interval images,
                            const std::shared_ptr<const RowPartition>& partition) const {
  const Interval rows =
      partition ? partition->of(context.communicator().rank()) : Interval{0, shape.h};
  const auto part_of = [&](const Array& whole, DType dtype) {
    const Array part = Array::of(whole.shape.with_batch(images.size()).with_height(rows.size()),
                                 [&](int64_t n, int64_t y, int64_t x, int64_t c) {
                                   return whole.at(images.first + n, rows.first + y, x, c);
                                 });
    return upload(context, part, dtype).with_partition(partition);
  };
  // The images differ in how much of them counts.
  const Array labels = Array::of(shape.with_channels(1), [](int64_t n, int64_t y, int64_t x, auto) {
    return x < 3 * n + y % 4 ? kIgnoredLabel : (y / 3 + x / 5) % kClasses;
  });
  data::Batch made{part_of(Array::normal(shape, 100 + seed), context.activation_dtype()),
                   part_of(labels, DType::kU8)};
  if (restores(loss)) made.targets = part_of(Array::normal(shape, 5), context.activation_dtype());
  return made;
}

StepCase::Result StepCase::run(Context& context, const MemoryStrategy& strategy) const {
  const int ranks = context.communicator().size();
  const auto partition = ranks > 1 ? RowPartition::even(shape.h, ranks, 32) : nullptr;
  const auto made = learner(context, strategy);
  const Interval all{0, shape.n};
  const data::Batch whole = batch(context, all, partition);

  StepInput input{whole.labels,
                  {},
                  [&](Interval images) { return batch(context, images, partition); },
                  shape.n};
  for (int64_t i = 0; i < strategy.micro_batches; ++i)
    input.micro_batches.push_back(all.part(i, strategy.micro_batches));
  const int64_t in_use = context.device().allocator().in_use();
  made->step(input);
  EXPECT_EQ(context.device().allocator().in_use(), in_use) << "the step has kept something";

  Result result = Result::of(*made, made->stepper().take_status(0).value().loss);
  result.evaluated = download(made->model().forward(whole.images));
  return result;
}

std::ostream& operator<<(std::ostream& out, const StepCase& step) {
  return out << fmt::format(
             "{}, {} loss, norm {}, blur {}, attention {}, xresnet {}, frozen {}, {} {}",
             step.shape, name_of(step.loss), name_of(step.decoder.norm), step.decoder.blur,
             step.decoder.self_attention, step.xresnet, step.frozen, name_of(step.decoder.kind),
             step.encoder.name);
}

double compare_steps(const StepCase::Result& got, const StepCase::Result& want) {
  const double tolerance = StepTolerance::of(got.precision).loss;
  EXPECT_NEAR(got.loss, want.loss, tolerance * want.loss);
  EXPECT_LT(relative_error(got.statistics, want.statistics), tolerance);
  EXPECT_EQ(got.counters, want.counters);
  return gradient_error(got, want);
}

double gradient_error(const StepCase::Result& got, const StepCase::Result& want) {
  // Some gradients are zero but for rounding, as that of a bias before a batch norm is.
  double largest = 0;
  for (const Array& gradient : want.gradients) largest = std::max(largest, norm(gradient));
  EXPECT_GT(largest, 0);
  double worst = 0;
  for (size_t i = 0; i < want.gradients.size(); ++i) {
    const double error = norm(add(got.gradients[i], want.gradients[i], -1)) /
                         (norm(want.gradients[i]) + 1e-3 * largest);
    worst = std::isnan(error) ? INFINITY : std::max(worst, error);
  }
  return worst;
}

StepTolerance StepTolerance::of(Precision precision) {
  if (precision == Precision::kFp32) return {2e-5, 5e-5, 2e-4, 0.1};
  const double rounding = Target{{}, precision}.rounding();
  return {rounding, 8 * rounding, 8 * rounding, 0.1};
}

void expect_exact_but_for_flips(StepCase step, Precision precision,
                                const std::function<double(const StepCase&)>& error_of) {
  SCOPED_TRACE(testing::Message() << step);
  const StepTolerance tolerance = StepTolerance::of(precision);
  // VGG's last map has a few pixels here, so one flip in it can move a gradient by a third.
  const double flipped = step.loss == LossKind::kFeature ? 0.5 : tolerance.flipped;
  int lead = 0;  // Of the sets that match over those that do not.
  for (step.seed = 0; step.seed < 15 && lead < 2; ++step.seed) {
    const double error = error_of(step);
    ASSERT_LT(error, flipped);
    lead += error < tolerance.gradients ? 1 : -1;
  }
  EXPECT_GT(lead, 0) << "the gradients differ on most of " << step.seed << " sets of images";
}

}  // namespace unet::test
