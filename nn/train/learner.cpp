#include "nn/train/learner.h"

#include "core/error.h"
#include "core/span.h"
#include "core/tape.h"
#include "kernels/cast.h"
#include "nn/models/streamed_tail.h"

namespace unet {

using kernels::AdamSettings;
using kernels::ControlFlags;
using kernels::StepStatus;

static_assert(sizeof(AdamSettings) == AdamSettings::kShape.bytes(DType::kF64));
static_assert(sizeof(StepStatus) == StepStatus::kShape.bytes(DType::kF64));

Learner::Learner(Context& context, const Network::Options& network, const Loss::Options& loss,
                 double max_grad_norm, const MemoryStrategy& strategy)
    : context_(context),
      model_(Network::make(network)),
      store_(context, *model_, ParameterStore::Use::kTraining),
      adam_(store_, max_grad_norm),
      loss_(context, loss),
      controls_(Tensor::empty(
          context, Shape::vector(AdamSettings::kShape.c + ControlFlags::kShape.c), DType::kF64)),
      status_(Tensor::empty(context, StepStatus::kShape, DType::kF64)),
      loss_sum_(Tensor::empty(context, Shape::vector(1), DType::kF32)) {
  model_->set_memory_strategy(strategy);
  for (int64_t i = 0; i <= kStatusDelay; ++i) mailboxes_.emplace_back(context.device());
  make_buckets();
}

void Learner::begin_phase(bool frozen) {
  forget_steps();
  store_.set_frozen(frozen);
  adam_.restart();
  make_buckets();
}

void Learner::make_buckets() {
  std::vector<GradientBuckets::Member> members;
  for (const ParameterStore::Slot& slot : store_.slots()) {
    if (!store_.is_frozen(slot)) members.push_back({slot.gradient, slot.offset, slot.size});
  }
  buckets_.emplace(store_.gradients(), std::move(members));
}

void Learner::share_statistics() const {
  context_.communicator().broadcast(context_.stream(), store_.statistics().mutable_view(), 0);
}

void Learner::share_state() const {
  const Adam::State& adam = adam_.state();
  for (const Tensor& part : {store_.weights(), store_.statistics(), store_.counters(), adam.mean,
                             adam.square, adam.steps, adam.loss_scale, adam.clean_steps}) {
    context_.communicator().broadcast(context_.stream(), part.mutable_view(), 0);
  }
  store_.refresh_half_weights();
  if (const ParameterStore* features = loss_.feature_store()) {
    context_.communicator().broadcast(context_.stream(), features->weights().mutable_view(), 0);
    features->refresh_half_weights();
  }
}

void Learner::step(const StepInput& input, const AdamSettings& settings,
                   const ControlFlags& flags) {
  queue_step(settings, flags, [&] { update(input); });
}

void Learner::replay_step(const void* source, const std::function<StepInput()>& input,
                          const AdamSettings& settings, const ControlFlags& flags) {
  queue_step(settings, flags, [&] {
    Device& device = context_.device();
    const auto compute = [&] { update(input()); };
    // A graph has no spans to time.
    if (!std::exchange(warm_, true) || !device.info().has_graphs || device.profiler() != nullptr)
      return compute();
    try {
      graphs_.try_emplace(source, device, compute);
    } catch (const Error& error) {
      throw Error("capturing a step failed, which --no-graph avoids: {}", error.what());
    }
    graphs_.at(source).launch();
    context_.communicator().count_replay();
  });
}

void Learner::forget_steps() {
  graphs_.clear();
  warm_ = false;
}

void Learner::queue_step(const AdamSettings& settings, const ControlFlags& flags,
                         const std::function<void()>& compute) {
  if (queued_ - read_ > kStatusDelay) throw Error("step: an earlier step's status is still unread");
  Stream& stream = context_.stream();
  Mailbox& box = mailbox(queued_++);
  *box.controls.as<Controls>() = {settings, flags};
  stream.upload(box.controls.as<void>(), controls_.mutable_view());
  compute();
  stream.download(status_.view(), box.status.as<void>());
  stream.record(box.done);
}

void Learner::update(const StepInput& input) {
  compute_gradients(input);
  Stream& stream = context_.stream();
  {
    const Span span(stream, "overflow check");
    kernels::gather_status(stream, loss_sum_.view(), store_.gradients().view(),
                           controls_.slice(AdamSettings::kShape.c, ControlFlags::kShape).view(),
                           status_.mutable_view());
    context_.communicator().all_reduce(stream, status_.mutable_view());
  }
  const Span span(stream, "Adam");
  adam_.step(controls_.slice(0, AdamSettings::kShape), status_);
}

void Learner::compute_gradients(const StepInput& input) {
  const Tensor count = loss_.count(input.labels);
  const auto* const unet = dynamic_cast<const UNet*>(model_.get());
  const bool fused = unet != nullptr && unet->streams(Mode::kTrain) && loss_.is_sum_over_pixels();
  loss_mode_ = GradMode::kOverwrite;
  for (size_t index = 0; index < input.micro_batches.size(); ++index) {
    const ModeScope training(context_, index == 0 ? Mode::kTrain : Mode::kContinue);
    const data::Batch batch = input.make(input.micro_batches[index]);
    const Truth truth{batch.labels, batch.targets, input.batch_size, count};
    const bool last = index + 1 == input.micro_batches.size();
    if (fused) {
      add_in_strips(*unet, batch, truth, last);
    } else {
      add_whole(batch, truth, last);
    }
  }
  store_.finish_gradients();
  const Span span(context_.stream(), "waiting for the ranks' gradients");
  buckets_->finish();
}

void Learner::add_whole(const data::Batch& batch, const Truth& truth, bool last) {
  Tape tape(context_);
  backward(tape, model_->forward_with(batch.images, batch.seeds), truth, last);
}

// Each strip goes forward, through the loss and back, which leaves only its share of the gradient
// of the body's map.
void Learner::add_in_strips(const UNet& network, const data::Batch& batch, const Truth& truth,
                            bool last) {
  Tape body(context_);
  {
    const StreamedTail tail(network, batch.images);
    for (size_t index = 0; index < tail.strips().size(); ++index) {
      const Strip& strip = tail.strips()[index];
      Tape tape(context_);
      backward(tape, tail(index),
               {view_of(truth.labels, strip), view_of(truth.images, strip), truth.batch_size,
                truth.count},
               last && index + 1 == tail.strips().size());
    }
  }
  body.backward();
}

void Learner::backward(Tape& tape, Tensor output, const Truth& truth, bool last) {
  const Tensor loss = loss_.seed(output, truth, adam_.state().loss_scale);
  output = {};
  kernels::accumulate(context_.stream(), loss.view(),
                      {loss_sum_.mutable_view(), std::exchange(loss_mode_, GradMode::kAdd)});
  buckets_->hold(!last);
  tape.backward();
}

std::optional<StepStatus> Learner::take_status(int64_t newer) {
  if (queued_ - read_ <= newer) return std::nullopt;
  Mailbox& box = mailbox(read_++);
  box.done.synchronize();
  return context_.device().runs_kernels() ? *box.status.as<StepStatus>() : StepStatus{};
}

}  // namespace unet
