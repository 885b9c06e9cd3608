#include "nn/train/checkpoint/saver.h"

#include <semaphore>

#include "tests/support/training.h"

namespace unet::test {
namespace {

/// It holds each save up until it is let go.
class SlowDisk final : public Observer {
 public:
  void on_report(std::span<const FinishedEpoch> /*epochs*/) override { gate.acquire(); }
  void on_saved(std::span<const FinishedEpoch> epochs) override { saved.push_back(epochs.size()); }

  std::counting_semaphore<> gate{0};
  std::vector<size_t> saved;
};

class BackgroundSave : public OnTarget {
 protected:
  BackgroundSave() { folder.prepare(); }

  /// Takes a step, and returns the model file that it should lead to.
  std::string end_epoch(Saver& saver, bool best) {
    TinyRun::train(*trainer, 1);
    record.state.history.emplace_back();
    const int64_t epoch = record.state.epochs_done();
    if (best) record.state.monitor.best_epoch = epoch;
    saver.save_epoch(record.state, {}, true);
    save_model(temporary / "now", trainer->learner().store(), run.config().model, epoch);
    return read_file(temporary / "now");
  }

  TinyRun run{{32, 32}, 2};
  std::unique_ptr<Trainer> trainer = run.start(context(), 8);
  TempFolder temporary;
  RunFolder folder{temporary / "run", false, {}};
  RunRecord record;
  SlowDisk disk;
};
UNET_TEST_ON(BackgroundSave, fp32_targets());

TEST_P(BackgroundSave, TrainingGoesOnAndEpochsThatEndMeanwhileKeepTheirBestAndLatest) {
  Saver saver(folder, trainer->stepper(), run.config().model, record, 3, disk);
  CheckpointWriter now(trainer->stepper(), run.config().model, record);
  end_epoch(saver, true);
  now.write(temporary / "first", record.state);
  const std::string best = end_epoch(saver, true);
  end_epoch(saver, false);
  const std::string latest = end_epoch(saver, false);
  EXPECT_TRUE(saver.is_writing() && saver.lags());
  EXPECT_FALSE(exists(folder.checkpoint()));

  disk.gate.release(2);
  saver.finish();
  EXPECT_THAT(disk.saved, ElementsAre(1, 3));
  EXPECT_TRUE(read_file(folder.checkpoint()) == read_file(temporary / "first"));
  EXPECT_TRUE(read_file(folder.best()) == best);
  EXPECT_TRUE(read_file(folder.model()) == latest);
}

TEST_P(BackgroundSave, AFailedWriteIsThrownOnTheTrainingThread) {
  Saver saver(folder, trainer->stepper(), run.config().model, record, 1, disk);
  create_directories(folder.checkpoint() / "in the way");
  end_epoch(saver, true);
  disk.gate.release();
  EXPECT_THAT(message_of<Error>([&] { saver.finish(); }), HasSubstr("cannot write in"));
  EXPECT_TRUE(disk.saved.empty());
}

TEST_P(BackgroundSave, ARecordOfAnyLengthIsReadBack) {
  for (int i = 0; i < 20'000; ++i)
    record.data.train[std::to_string(i) + std::string(1000, 'x')] = {1, 2};
  CheckpointWriter(trainer->stepper(), run.config().model, record).write(folder.checkpoint(), {});
  EXPECT_EQ(SafetensorsReader(folder.checkpoint()).metadata().at("libunet.checkpoint_format"), "3");
  const Checkpoint read(folder.checkpoint());
  EXPECT_TRUE(read.record().data.train == record.data.train);
  read.restore(trainer->learner().model(), trainer->stepper());
}

}  // namespace
}  // namespace unet::test
