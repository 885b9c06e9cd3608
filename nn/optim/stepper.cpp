#include "nn/optim/stepper.h"

#include <algorithm>
#include <cmath>

#include "core/span.h"
#include "kernels/cast.h"
#include "kernels/scalar.h"
#include "nn/weights/state.h"

namespace unet {

using kernels::ControlFlags;
using kernels::StepSettings;
using kernels::StepStatus;

static_assert(sizeof(StepSettings) == StepSettings::kShape.bytes(DType::kF64));
static_assert(sizeof(StepStatus) == StepStatus::kShape.bytes(DType::kF64));

Stepper::Stepper(ParameterStore& store, const Optimizer& optimizer, const StepOptions& options)
    : context_(store.context()),
      store_(store),
      optimizer_(optimizer),
      options_(options),
      loss_scale_(Tensor::empty(context_, Shape::vector(1), DType::kF32)),
      clean_steps_(Tensor::empty(context_, Shape::vector(1), DType::kI64)),
      tags_(Tensor::empty(context_, Shape::vector(store.weights().shape().pixels()), DType::kU8)),
      controls_(Tensor::empty(
          context_, Shape::vector(StepSettings::kShape.c + ControlFlags::kShape.c), DType::kF64)),
      status_(Tensor::empty(context_, StepStatus::kShape, DType::kF64)),
      loss_sum_(Tensor::empty(context_, Shape::vector(1), DType::kF32)) {
  for (int64_t i = 0; i <= kStatusDelay; ++i) mailboxes_.emplace_back(context_.device());
  if (options.compress_gradients && context_.communicator().size() > 1)
    compressed_ = Tensor::empty(context_, store.gradients().shape(), DType::kBF16);
  restart();
}

void Stepper::freeze_to(int group) {
  drop_graphs();
  store_.freeze_to(group);
  restart();
}

void Stepper::restart() {
  for (const NamedTensor& part : optimizer_.state())
    context_.stream().zero(part.tensor.mutable_view());
  context_.stream().zero(clean_steps_.mutable_view());
  std::vector<float> scale(kPackSize);
  scale[0] = scales_loss() ? kernels::kInitialLossScale : 1;
  loss_scale_.write(scale);

  std::vector<uint8_t> tags(tags_.channels());
  std::vector<GradientBuckets::Member> trained;
  for (const ParameterStore::Slot& slot : store_.slots()) {
    const Parameter& parameter = *slot.named.parameter;
    if (parameter.group < 0 || parameter.group >= kernels::kMaxParameterGroups) {
      throw Error("{} is in group {}, but the groups are 0 to {}", slot.named.name, parameter.group,
                  kernels::kMaxParameterGroups - 1);
    }
    const int tag = parameter.group | (parameter.decays() ? kernels::kTagDecays : 0) |
                    (store_.is_frozen(slot) ? kernels::kTagFrozen : 0);
    std::fill_n(tags.begin() + slot.offset / kernels::kParameterChunk,
                slot.size / kernels::kParameterChunk, tag);
    if (!store_.is_frozen(slot)) trained.push_back({slot.gradient, slot.offset, slot.size});
  }
  tags_.write(tags);
  if (compressed_.defined()) context_.stream().zero(compressed_.mutable_view());
  buckets_.emplace(store_.gradients(), std::move(trained), compressed_);
}

void Stepper::broadcast_state() const {
  const auto broadcast = [&](const Tensor& tensor) {
    context_.communicator().broadcast(context_.stream(), tensor.mutable_view(), 0);
  };
  for (const Tensor& part : {store_.weights(), store_.statistics(), store_.counters()})
    broadcast(part);
  for (const NamedTensor& part : optimizer_.state()) broadcast(part.tensor);
  for (const NamedTensor& part : scaler_state()) broadcast(part.tensor);
  store_.refresh_half_weights();
}

void Stepper::step(const StepSettings& settings, const Forward& forward) {
  // A graph that is still running must outlive its launch.
  if (!graphs_.empty()) collect_losses(0);
  drop_graphs();
  step(settings, {}, [&] { run_pass(forward); });
  collect_losses(kStatusDelay);
}

void Stepper::replay(const StepSettings& settings, const Forward& forward) {
  replay_step(this, settings, {}, [&] { run_pass(forward); });
  collect_losses(kStatusDelay);
}

void Stepper::run_pass(const Forward& forward) {
  const ModeScope mode(context_, Mode::kTrain);
  Tape tape(context_);
  const Tensor loss = forward();
  if (!loss.gradient()) throw Error("step: the loss depends on no parameter that is trained");
  backward(tape, loss);
}

void Stepper::collect_losses(int64_t newer) {
  // In fp16, gradients overflow now and then, and the device halves the scale. But not this often.
  constexpr double kMinLossScale = 1.0 / 1024;
  while (const std::optional<StepStatus> status = take_status(newer)) {
    if (!std::isfinite(status->loss) || (!status->usable() && status->loss_scale < kMinLossScale)) {
      throw Diverged("the {} became NaN or infinite in step {}; try a lower learning rate",
                     std::isfinite(status->loss) ? "gradients" : "loss", read_);
    }
    losses_.push_back(status->loss);
  }
}

std::vector<double> Stepper::take_losses() {
  collect_losses(0);
  drop_graphs();
  return std::exchange(losses_, {});
}

void Stepper::step(const StepSettings& settings, const ControlFlags& flags, const Passes& passes) {
  queue({settings, flags}, [&] { compute(passes); });
}

void Stepper::replay_step(const void* source, const StepSettings& settings,
                          const ControlFlags& flags, const Passes& passes) {
  Device& device = context_.device();
  // A graph has no spans to time.
  if (!std::exchange(warm_, true) || !options_.cuda_graphs || !device.info().has_graphs ||
      device.profiler() != nullptr)
    return step(settings, flags, passes);
  queue({settings, flags}, [&] {
    try {
      graphs_.try_emplace(source, device, [&] { compute(passes); });
    } catch (const Error& error) {
      throw CaptureFailed("{}", error.what());
    }
    graphs_.at(source).launch();
    context_.communicator().count_replay();
  });
}

void Stepper::drop_graphs() {
  graphs_.clear();
  warm_ = false;
}

void Stepper::queue(const Controls& controls, const std::function<void()>& work) {
  if (queued_ - read_ > kStatusDelay) throw Error("step: an earlier step's status is still unread");
  Stream& stream = context_.stream();
  Mailbox& box = mailbox(queued_++);
  *box.controls.as<Controls>() = controls;
  stream.upload(box.controls.as<void>(), controls_.mutable_view());
  work();
  stream.download(status_.view(), box.status.as<void>());
  stream.record(box.done);
}

void Stepper::compute(const Passes& passes) {
  loss_mode_ = GradMode::kOverwrite;
  passes();
  store_.finish_gradients();
  {
    const Span span(context_.stream(), "waiting for the ranks' gradients");
    buckets_->finish();
  }
  agree_on_status();
  update();
}

void Stepper::seed(const Tensor& loss) const {
  if (!loss.gradient()) return;
  // A copy, since the backward pass may overwrite it.
  Tensor scale = Tensor::empty(context_, loss_scale_.shape(), DType::kF32);
  kernels::cast(context_.stream(), loss_scale_.view(), scale.mutable_view());
  Tape::seed(loss, std::move(scale));
}

void Stepper::backward(Tape& tape, const Tensor& loss, bool last) {
  seed(loss);
  kernels::accumulate(context_.stream(), loss.view(),
                      {loss_sum_.mutable_view(), std::exchange(loss_mode_, GradMode::kAdd)});
  buckets_->hold(!last);
  tape.backward();
}

void Stepper::agree_on_status() const {
  Stream& stream = context_.stream();
  const Span span(stream, "overflow check");
  kernels::gather_status(stream, loss_sum_.view(), store_.gradients().view(),
                         controls_.slice(StepSettings::kShape.c, ControlFlags::kShape).view(),
                         status_.mutable_view());
  context_.communicator().all_reduce(stream, status_.mutable_view());
}

void Stepper::update() const {
  Stream& stream = context_.stream();
  const ConstView gradients = store_.gradients().view();
  Tensor squared_norm;
  if (options_.max_grad_norm > 0) {
    const Span span(stream, "gradient norm");
    squared_norm = Tensor::empty(context_, Shape::vector(1), DType::kF32);
    kernels::dot(stream, gradients, gradients, {squared_norm.mutable_view(), GradMode::kOverwrite});
  }
  optimizer_.step(stream, {.weights = store_.weights().mutable_view(),
                           .half_weights = store_.half_weights().mutable_view(),
                           .gradients = gradients,
                           .tags = tags_.view(),
                           .settings = controls_.slice(0, StepSettings::kShape).view(),
                           .status = status_.view(),
                           .loss_scale = loss_scale_.view(),
                           .squared_norm = squared_norm.view(),
                           .max_grad_norm = options_.max_grad_norm});
  if (scales_loss()) {
    kernels::adapt_loss_scale(stream, status_.mutable_view(), loss_scale_.mutable_view(),
                              clean_steps_.mutable_view());
  }
}

std::optional<StepStatus> Stepper::take_status(int64_t newer) {
  if (queued_ - read_ <= newer) return std::nullopt;
  Mailbox& box = mailbox(read_++);
  box.done.synchronize();
  return context_.device().runs_kernels() ? *box.status.as<StepStatus>() : StepStatus{};
}

}  // namespace unet
