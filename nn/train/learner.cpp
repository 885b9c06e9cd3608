#include "nn/train/learner.h"

#include "core/error.h"
#include "core/tape.h"

namespace unet {

using kernels::AdamSettings;
using kernels::StepStatus;
using kernels::Wishes;

static_assert(sizeof(AdamSettings) == AdamSettings::kShape.bytes(DType::kF64));
static_assert(sizeof(StepStatus) == StepStatus::kShape.bytes(DType::kF64));

Learner::Learner(Context& context, const Network::Options& network, const Loss::Options& loss,
                 double longest_gradient)
    : context_(context),
      model_(Network::make(network)),
      store_(context, *model_, ParameterStore::Use::kTraining),
      adam_(store_, longest_gradient),
      loss_(context, loss),
      controls_(Tensor::empty(context, Shape::vector(AdamSettings::kShape.c + Wishes::kShape.c),
                              DType::kF64)),
      status_(Tensor::empty(context, StepStatus::kShape, DType::kF64)) {
  for (int64_t i = 0; i <= kStatusDelay; ++i) mailboxes_.emplace_back(context.device());
  make_buckets();
}

void Learner::begin_phase(bool frozen) {
  store_.set_frozen(frozen);
  adam_.restart();
  make_buckets();
}

void Learner::make_buckets() {
  std::vector<dist::GradientBuckets::Member> members;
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

void Learner::step(const data::Batch& batch, int64_t batch_size, const AdamSettings& settings,
                   const Wishes& wishes) {
  if (queued_ - read_ > kStatusDelay) throw Error("step: an earlier step's status is still unread");
  Stream& stream = context_.stream();
  Mailbox& box = mailbox(queued_++);
  *box.controls.as<Controls>() = {settings, wishes};
  stream.upload(box.controls.as<void>(), controls_.mutable_view());

  const Tensor loss = compute_gradients(batch, batch_size);
  kernels::gather_status(stream, loss.view(), store_.gradients().view(),
                         controls_.slice(AdamSettings::kShape.c, Wishes::kShape).view(),
                         status_.mutable_view());
  context_.communicator().all_reduce(stream, status_.mutable_view());
  adam_.step(controls_.slice(0, AdamSettings::kShape), status_);

  stream.download(status_.view(), box.status.as<void>());
  stream.record(box.done);
}

Tensor Learner::compute_gradients(const data::Batch& batch, int64_t batch_size) {
  const ModeScope training(context_, Mode::kTrain);
  Tape tape(context_);
  Tensor loss =
      loss_(model_->forward(batch.images, batch.seeds), {batch.labels, batch.targets, batch_size})
          .total;
  tape.backward(loss, adam_.scaled_seed());
  store_.finish_gradients();
  buckets_->finish();
  return loss;
}

std::optional<StepStatus> Learner::take_status(int64_t newer) {
  if (queued_ - read_ <= newer) return std::nullopt;
  Mailbox& box = mailbox(read_++);
  box.done.synchronize();
  return context_.device().runs_kernels() ? *box.status.as<StepStatus>() : StepStatus{};
}

}  // namespace unet
