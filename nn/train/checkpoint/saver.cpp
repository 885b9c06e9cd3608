#include "nn/train/checkpoint/saver.h"

#include <algorithm>
#include <deque>
#include <numeric>
#include <utility>

#include "core/format.h"
#include "dist/socket.h"

namespace unet {
namespace {

bool is_spare(const std::shared_ptr<Snapshot>& snapshot) { return snapshot.use_count() == 1; }

}  // namespace

Saver::Saver(const RunFolder& folder, const Stepper& stepper, const ModelInfo& info,
             const RunRecord& record, int weight_snapshots, Observer& observer)
    : folder_(folder),
      stepper_(stepper),
      info_(info),
      observer_(observer),
      checkpoints_(stepper, info, record) {
  if (weight_snapshots > 0) optimizer_.emplace(optimizer_tensors(stepper));
  for (int i = 0; i < weight_snapshots; ++i)
    weights_.push_back(std::make_shared<Snapshot>(weight_tensors(stepper)));
}

Saver::~Saver() {
  try {
    finish();
  } catch (const std::exception&) {
    // Reported in its place is the failure that has brought the run here.
  }
}

void Saver::require_room(const RunState& state, bool replaces) const {
  const int64_t checkpoint = checkpoints_.size(state);
  const int64_t model = safetensors_size(state_sources(stepper_.store()), to_metadata(info_, 0));
  std::vector<int64_t> sizes;
  if (replaces || exists(folder_.checkpoint())) sizes.push_back(checkpoint);
  for (const auto& [path, size] : {std::pair(folder_.checkpoint(), checkpoint),
                                   {folder_.model(), model},
                                   {folder_.best(), model}}) {
    if (!exists(path)) sizes.push_back(size);
  }
  std::deque<AtomicFile> drafts;
  try {
    for (const int64_t size : sizes) drafts.emplace_back(folder_.path()).reserve(size);
  } catch (const Error& error) {
    throw Error("{}; saving the run takes {} more there, so make room, or choose another --out",
                error.what(), format_bytes(std::accumulate(sizes.begin(), sizes.end(), int64_t{})));
  }
}

void Saver::catch_up(const RunState& state, bool has_epochs) const {
  const int64_t epoch = state.epochs_done();
  if (state.epoch.steps > 0 || (epoch == 0 && has_epochs)) return;
  const auto update = [&](const std::filesystem::path& path) {
    if (epoch_of(path) != epoch) save_model(path, stepper_.store(), info_, epoch);
  };
  if (epoch > 0 && state.monitor.best_epoch == epoch) update(folder_.best());
  update(folder_.model());
}

void Saver::save_epoch(const RunState& state, FinishedEpoch epoch, bool may_lag) {
  const bool is_best = state.monitor.best_epoch == state.epochs_done();
  waiting_.epochs.push_back(std::move(epoch));
  waiting_.latest.reset();
  if (is_best) waiting_.best.reset();
  if (!is_writing() || !may_lag || !has_spare_snapshot()) wait();

  waiting_.latest = take_weights(state.epochs_done());
  if (is_best) waiting_.best = waiting_.latest;
  if (!is_writing()) save_checkpoint(state);
}

void Saver::save_checkpoint(const RunState& state) {
  wait();
  const bool unchanged = waiting_.latest && state.epoch.steps == 0;
  waiting_.of_checkpoint = unchanged ? waiting_.latest : take_weights(state.epochs_done());
  if (optimizer_) optimizer_->take();
  waiting_.state = state;
  start();
}

void Saver::finish() {
  wait();
  if (lags()) start();
  wait();
}

bool Saver::is_writing() {
  if (written_.valid() && written_.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
    wait();
  return written_.valid();
}

bool Saver::has_spare_snapshot() const { return std::ranges::any_of(weights_, is_spare); }

Saver::Weights Saver::take_weights(int64_t epoch) {
  if (weights_.empty()) return {nullptr, epoch};
  const auto spare = std::ranges::find_if(weights_, is_spare);
  if (spare == weights_.end()) throw Error("there is no snapshot to spare");
  (*spare)->take();
  return {*spare, epoch};
}

void Saver::start() {
  writing_ = std::exchange(waiting_, {});
  written_ = std::async(optimizer_ ? std::launch::async : std::launch::deferred,
                        [this] { write(writing_); });
  if (!optimizer_) wait();
}

void Saver::wait() {
  if (!written_.valid()) return;
  try {
    written_.get();
  } catch (const Diverged& error) {
    waiting_ = {};
    throw Error("{}; try a lower --lr", error.what());
  } catch (...) {
    waiting_ = {};
    throw;
  }
  writing_ = {};
}

// What a resumed run could not make again from the checkpoint comes before it.
void Saver::write(const Job& job) {
  const dist::Clock::time_point began = dist::Clock::now();
  const auto reader = [](const Weights& weights) {
    return weights.snapshot ? weights.snapshot->reader() : ReadStored(read_from_device);
  };
  const auto write_models = [&](bool before) {
    for (const auto& [path, weights] :
         {std::pair(folder_.best(), job.best), {folder_.model(), job.latest}}) {
      if (!weights) continue;
      const bool follows = job.of_checkpoint && weights->snapshot == job.of_checkpoint->snapshot;
      if (follows != before)
        save_model(path, stepper_.store(), info_, weights->epoch, reader(*weights));
    }
  };
  if (!job.epochs.empty()) observer_.on_report(job.epochs);
  write_models(true);
  if (job.of_checkpoint) {
    checkpoints_.write(folder_.checkpoint(), job.state, reader(*job.of_checkpoint),
                       optimizer_ ? optimizer_->reader() : ReadStored(read_from_device));
  }
  write_models(false);
  if (!job.epochs.empty()) observer_.on_saved(job.epochs);
  seconds_ = dist::seconds_since(began);
}

}  // namespace unet
