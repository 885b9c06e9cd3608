// The training loop.

#include <chrono>
#include <cmath>
#include <cstdio>

#include "batches.h"
#include "commands.h"
#include "phases.h"
#include "progress.h"
#include "setup.h"

namespace lm {
namespace {

using namespace unet;
using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

class Training {
 public:
  Training(Rank& rank, const TrainOptions& options, const Setup& setup)
      : rank_(rank),
        context_(rank.context()),
        options_(options),
        setup_(setup),
        rows_(rank.shard(options.batch_size)),
        model_(setup.vocab.size(), setup.sizes, options.drop_mult),
        phases_(phases_of(options, model_.groups())),
        store_(context_, model_),
        adam_(store_),
        stepper_(store_, adam_,
                 {.max_grad_norm = options.max_grad_norm, .cuda_graphs = !options.no_graph}),
        checkpointer_(rank, stepper_, folder() / "checkpoint.safetensors", setup.settings),
        progress_{.state = model_.zero_state(context_, rows_.size())} {
    if (setup.init) {
      load_state_dict(store_, setup.init->weights_for(setup.vocab));
    } else {
      initialize(store_, options.seed);
    }
  }

  void run() {
    rank_.log(fmt::format("{} parameters and {} tokens in the vocabulary; ranks: {}",
                          model_.parameter_count(), setup_.vocab.size(), rank_.world_size()));
    if (const std::optional<StateDict> saved = checkpointer_.load()) resume(*saved);
    if (progress_.epoch >= epochs()) save_model_and_checkpoint();

    for (const Phase& phase : phases_) {
      while (progress_.epoch < phase.epochs.end) {
        if (progress_.epoch == phase.epochs.first && progress_.step == 0)
          stepper_.freeze_to(phase.frozen_groups);
        if (!run_epoch(phase)) {
          return rank_.log(fmt::format("stopped after {} epochs and {} steps; --resume goes on",
                                       progress_.epoch, progress_.step));
        }
      }
    }
    if (rank_.is_root()) std::printf("the model is %s\n", (folder() / "model.safetensors").c_str());
  }

 private:
  std::filesystem::path folder() const { return options_.out; }
  int64_t epochs() const { return phases_.back().epochs.end; }

  Batches batches_of(std::vector<int32_t> text) const {
    return {std::move(text), options_.batch_size, options_.seq_len, rows_};
  }

  /// False if it was asked to stop.
  bool run_epoch(const Phase& phase) {
    const Random random = Random(options_.seed).fork("epoch").fork(progress_.epoch);
    const Batches batches = batches_of(
        setup_.train.ids(setup_.vocab, random.fork("order").permutation(setup_.train.documents())));
    const int64_t steps = batches.size();
    const int64_t steps_before = (progress_.epoch - phase.epochs.first) * steps;

    lap_ = Clock::now();
    while (progress_.step < steps) {
      train_step(batches, random.fork("dropout").fork(progress_.step),
                 phase.schedule.at(steps_before + progress_.step, phase.epochs.size() * steps));
      ++progress_.step;
      show_progress(steps);
      const bool stop = rank_.stop_requested();
      if (stop || (progress_.step % options_.checkpoint_every == 0 && progress_.step < steps)) {
        collect_steps();
        save_checkpoint();
        lap_ = Clock::now();
      }
      if (stop) return false;
    }
    collect_steps();
    finish_epoch(batches);
    return true;
  }

  void train_step(const Batches& batches, const Random& random, const StepSettings& settings) {
    const Shape shape = batches.shape(progress_.step);
    const Tensor tokens = tokens_.upload(shape, batches.inputs(progress_.step));
    const Tensor targets = targets_.upload(shape, batches.targets(progress_.step));
    const auto draw = [&](InputBuffer& buffer, Interval which) {
      std::vector<int64_t> seeds;
      for (int64_t i = which.first; i < which.end; ++i)
        seeds.push_back(static_cast<int64_t>(random.bits(i)));
      return buffer.upload(Shape::vector(which.size()), seeds);
    };
    const AwdLstm::Seeds seeds{draw(row_seeds_, rows_), draw(weight_seed_, {-1, 0})};

    const auto forward = [&] {
      const AwdLstm::Output output = model_.encode(tokens, progress_.state, seeds);
      stepper_.add_penalty(penalties(output, options_.batch_size));
      return cross_entropy(model_.decode(output.dropped), targets, count_labelled(targets));
    };
    // All but an epoch's last, shorter batch are alike, so a GPU can replay them.
    if (shape.w == options_.seq_len) {
      stepper_.replay(settings, forward);
    } else {
      stepper_.step(settings, forward);
    }
  }

  void collect_steps() {
    for (const double loss : stepper_.take_losses()) progress_.loss_sum += loss;
    progress_.seconds += seconds_since(lap_);
  }

  /// As in fastai, the mean of the batches' losses.
  double validate() {
    const Batches batches = batches_of(setup_.valid.ids(setup_.vocab));
    const AwdLstm::State state = model_.zero_state(context_, rows_.size());
    double sum = 0;
    for (int64_t batch = 0; batch < batches.size(); ++batch) {
      const Tensor tokens = tokens_.upload(batches.shape(batch), batches.inputs(batch));
      const Tensor targets = targets_.upload(batches.shape(batch), batches.targets(batch));
      const Tensor logits = model_.decode(model_.encode(tokens, state).raw);
      sum += to_vector(cross_entropy(logits, targets, count_labelled(targets)))[0];
    }
    return rank_.all_reduce(sum) / static_cast<double>(batches.size());
  }

  void finish_epoch(const Batches& batches) {
    const Clock::time_point start = Clock::now();
    const double train_loss = progress_.loss_sum / static_cast<double>(batches.size());
    const double valid_loss = validate();
    if (!std::isfinite(valid_loss))
      throw Error("the validation loss is NaN or infinite; try a lower --lr");
    const double seconds = progress_.seconds + seconds_since(start);
    const auto tokens = static_cast<double>(batches.tokens() * options_.batch_size);

    const int64_t epoch = progress_.epoch + 1;
    rank_.log(fmt::format("epoch {}/{}: train_loss {:.4f}, valid_loss {:.4f}, perplexity {:.1f}",
                          epoch, epochs(), train_loss, valid_loss, std::exp(valid_loss)));
    const std::string row =
        fmt::format("{},{:.9g},{:.9g},{:.9g},{:.7g},{:.7g}\n", epoch, train_loss, valid_loss,
                    std::exp(valid_loss), seconds, tokens / progress_.seconds);
    progress_ = {.epoch = epoch,
                 .state = model_.zero_state(context_, rows_.size()),
                 .history = progress_.history + row};
    save_model_and_checkpoint();
  }

  void show_progress(int64_t steps) {
    if (seconds_since(shown_) < 30) return;
    shown_ = Clock::now();
    rank_.log(fmt::format("epoch {}: step {} of {}", progress_.epoch + 1, progress_.step, steps));
  }

  void save_checkpoint() const {
    StateDict saved = progress_.gather(rank_, options_.batch_size);
    saved.metadata["epochs"] = std::to_string(epochs());
    checkpointer_.save(saved);
  }

  /// The checkpoint comes last, so a run that is killed in between writes the others again.
  void save_model_and_checkpoint() const {
    rank_.on_root([&] {
      save_model(folder(), store_, setup_.vocab, setup_.tokens);
      write_file(folder() / "history.csv", progress_.history);
    });
    save_checkpoint();
  }

  void resume(const StateDict& saved) {
    progress_.restore(saved, rows_);
    rank_.log(
        fmt::format("resuming after {} epochs and {} steps", progress_.epoch, progress_.step));
    const int64_t begun = progress_.epoch + (progress_.step > 0 ? 1 : 0);
    if (begun > epochs())
      throw InputError("the run has begun {} epochs already; raise --epochs", begun);
    if (saved.metadata.at("epochs") != std::to_string(epochs()))
      rank_.log("warning: --epochs has changed, so the learning rate jumps to the new schedule's");
  }

  Rank& rank_;
  Context& context_;
  const TrainOptions& options_;
  const Setup& setup_;
  Interval rows_;  // This rank's, of every batch.
  AwdLstm model_;
  std::vector<Phase> phases_;
  ParameterStore store_;
  Adam adam_;
  Stepper stepper_;
  Checkpointer checkpointer_;
  Progress progress_;
  InputBuffer tokens_{context_}, targets_{context_}, row_seeds_{context_}, weight_seed_{context_};
  Clock::time_point lap_, shown_ = Clock::now();
};

}  // namespace

void train(Rank& rank, const TrainOptions& options) {
  std::optional<RunFolder> folder;  // It holds the lock.
  rank.on_root([&] {
    folder.emplace(options.out, options.resume,
                   [&](const std::string& text) { rank.log("warning: " + text); });
  });
  const Setup setup(options);
  for (const auto& [name, value] : setup.settings) {
    if (rank.broadcast(value) != value)
      throw InputError("{} is not the same on every rank; give all the same files", name);
  }
  Training training(rank, options, setup);
  setup.describe(rank);
  rank.on_root([&] { folder->prepare(); });
  training.run();
}

}  // namespace lm
