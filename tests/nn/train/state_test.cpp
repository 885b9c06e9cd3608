#include <cmath>

#include "core/error.h"
#include "core/json.h"
#include "nn/train/checkpoint/run_record.h"
#include "nn/train/classes/weights.h"
#include "tests/support/files.h"

namespace unet::test {
namespace {

TEST(Monitor, FollowsFastaisEarlyStoppingButKeepsTheTrueBest) {
  const Monitor monitor("valid_loss", {}, 2, 0.1);
  Monitor::State state;
  int64_t epoch = 0;
  const auto stops_after = [&](double loss) {
    monitor.observe({.epoch = ++epoch, .valid_loss = loss}, state);
    return monitor.exhausted(state);
  };
  EXPECT_FALSE(stops_after(1.0));
  EXPECT_FALSE(stops_after(0.93));
  EXPECT_FALSE(
      stops_after(0.86));  // 0.14 below the last improvement, though only 0.07 below the last.
  EXPECT_FALSE(stops_after(0.80));
  EXPECT_TRUE(stops_after(0.81));
  EXPECT_EQ(state.best_epoch, 4);

  state.begin_phase();
  EXPECT_FALSE(stops_after(2.0));
  EXPECT_FALSE(stops_after(1.5));
  EXPECT_EQ(state.best_epoch, 4);
}

TEST(Monitor, KnowsWhichWayIsBetter) {
  const std::vector<std::string> metrics{"error_rate", "iou:gloss"};
  for (const std::string& column : metrics) {
    Monitor::State state;
    int64_t epoch = 0;
    for (const double value : {std::nan(""), 0.5, 0.2, 0.7}) {
      Monitor(column, metrics, 0, 0).observe({.epoch = ++epoch, .metrics = {value, value}}, state);
    }
    EXPECT_EQ(state.best_epoch, column == "error_rate" ? 3 : 4);
  }
  EXPECT_THROW(Monitor("dice", metrics, 0, 0), InputError);
}

TEST(ClassWeights, AutoGoesWithTheInverseRootAndAveragesOne) {
  const ClassList classes{{"a"}, {"b"}, {"absent"}};
  EXPECT_THAT(choose_class_weights({}, classes, {900, 100, 0}),
              testing::Pointwise(testing::FloatNear(1e-6), std::vector{2.5 / 3, 2.5, 2.5}));
  EXPECT_THAT(choose_class_weights({1, 0, 3}, classes, {900, 100, 0}), ElementsAre(1, 0, 3));
  EXPECT_THROW(choose_class_weights({0, 0, 3}, classes, {900, 100, 0}), InputError);
}

// Users have stored this. It must stay readable as it stands, whatever is written later.
TEST(RunRecord, ReadsCheckpointFormat1) {
  const RunRecord record = parse_json(
      R"({"data":{"codes":["a","b"],"train":{"x.png":[1,4294967295]},"valid":{}},"epochs":3,"first_weights":"none",)"
      R"("precision":"fp16","ranks":2,"settings":{"--lr":"0.001"},"sync_bn":true,"state":{"best":0.5,"best_epoch":1,)"
      R"("history":[{"images_per_second":8.0,"metrics":[null,0.25],"seconds":2.0,"train_loss":0.75,"valid_loss":0.5}],)"
      R"("images":12.0,"loss_sum":6.5,"phase":1,"phase_best":null,"phase_epochs":0,"seconds":1.5,"stale_epochs":0,"steps":3}})");
  EXPECT_EQ(record.settings.at("--lr"), "0.001");
  EXPECT_EQ(record.settings.at("--augment"), "none");
  EXPECT_TRUE(Json(record).get<RunRecord>().legacy_format);
  EXPECT_FALSE(Json(RunRecord()).get<RunRecord>().legacy_format);
  EXPECT_THAT(record.data.train.at("x.png"), ElementsAre(1, 4294967295));
  EXPECT_EQ(std::tuple(record.epochs, record.ranks, record.sync_batch_norm, record.precision),
            std::tuple(3, 2, true, Precision::kFp16));
  const RunState& state = record.state;
  EXPECT_EQ(std::tuple(state.phase, state.epochs_done(), state.epoch.steps, state.epoch.loss_sum),
            std::tuple(1, 1, 3, 6.5));
  EXPECT_TRUE(state.monitor.best == 0.5 && !state.monitor.phase_best);
  EXPECT_TRUE(std::isnan(state.history[0].metrics[0]) && state.history[0].valid_loss == 0.5);
}

}  // namespace

}  // namespace unet::test
