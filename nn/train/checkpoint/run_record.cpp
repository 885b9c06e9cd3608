#include "nn/train/checkpoint/run_record.h"

#include <limits>
#include "core/error.h"
#include "core/json.h"

namespace unet {
namespace {

// JSON has no NaN, and writes it as null.
Json nullable(const std::optional<double>& value) { return value ? Json(*value) : Json(); }
std::optional<double> optional(const Json& value) {
  return value.is_null() ? std::nullopt : std::optional<double>(value);
}

Json write_strategy(const MemoryStrategy& strategy) {
  return {{"strip_rows", strategy.strip_rows},
          {"recomputed", strategy.recomputed.names()},
          {"micro_batches", strategy.micro_batches}};
}

MemoryStrategy read_strategy(const Json& j) {
  MemoryStrategy strategy{.strip_rows = j.at("strip_rows"), .micro_batches = j.at("micro_batches")};
  for (const std::string& name : j.at("recomputed").get<std::vector<std::string>>())
    strategy.recomputed.add(named<Recomputed>(name).value());
  if (strategy.strip_rows < 0 || strategy.micro_batches < 1)
    throw Error("its memory plan is not one");
  return strategy;
}

Json write_state(const RunState& state) {
  Json history = Json::array();
  for (const EpochResult& row : state.history) {
    history.push_back({{"train_loss", row.train_loss},
                       {"valid_loss", nullable(row.valid_loss)},
                       {"metrics", row.metrics},
                       {"seconds", row.seconds},
                       {"images_per_second", row.images_per_second}});
  }
  return {{"phase", state.phase},
          {"phase_epochs", state.phase_epochs},
          {"steps", state.epoch.steps},
          {"loss_sum", state.epoch.loss_sum},
          {"images", state.epoch.images},
          {"seconds", state.epoch.seconds},
          {"best", nullable(state.monitor.best)},
          {"best_epoch", state.monitor.best_epoch},
          {"phase_best", nullable(state.monitor.phase_best)},
          {"stale_epochs", state.monitor.stale_epochs},
          {"history", history}};
}

RunState read_state(const Json& j) {
  RunState state{.phase = j.at("phase"),
                 .phase_epochs = j.at("phase_epochs"),
                 .epoch = {j.at("steps"), j.at("loss_sum"), j.at("images"), j.at("seconds")},
                 .monitor = {optional(j.at("best")), j.at("best_epoch"),
                             optional(j.at("phase_best")), j.at("stale_epochs")}};
  for (const Json& row : j.at("history")) {
    EpochResult result{.epoch = state.epochs_done() + 1,
                       .train_loss = row.at("train_loss"),
                       .valid_loss = optional(row.at("valid_loss")),
                       .seconds = row.at("seconds"),
                       .images_per_second = row.at("images_per_second")};
    for (const Json& metric : row.at("metrics")) {
      result.metrics.push_back(optional(metric).value_or(std::numeric_limits<double>::quiet_NaN()));
    }
    state.history.push_back(result);
  }
  return state;
}

}  // namespace

void to_json(Json& j, const RunState& state) { j = write_state(state); }

void to_json(Json& j, const RunRecord& record) {
  const DataListing& data = record.data;
  j = {{"settings", record.settings},
       {"data", {{"train", data.train}, {"valid", data.valid}, {"codes", data.codes}}},
       {"first_weights", record.initial_weights},
       {"epochs", record.epochs},
       {"ranks", record.ranks},
       {"sync_bn", record.sync_batch_norm},
       {"precision", name_of(record.precision)},
       {"plan", write_strategy(record.strategy)},
       {"state", write_state(record.state)},
       {"began_plain", record.legacy_format}};
}

void from_json(const Json& j, RunRecord& record) {
  const Json& data = j.at("data");
  record = {.settings = j.at("settings"),
            .data = {data.at("train"), data.at("valid"), data.at("codes")},
            .initial_weights = j.at("first_weights"),
            .epochs = j.at("epochs"),
            .ranks = j.at("ranks"),
            .sync_batch_norm = j.at("sync_bn"),
            .precision = precision_named(j.at("precision").get<std::string>()).value(),
            .strategy = j.contains("plan") ? read_strategy(j.at("plan")) : MemoryStrategy{},
            .state = read_state(j.at("state")),
            .legacy_format = j.value("began_plain", true)};
  record.settings.insert({{"--decoder", "fastai"}, {"--optimizer", "adam"}});
  if (!j.contains("began_plain"))
    record.settings.insert({{"--augment", "none"},
                            {"--bands", "auto"},
                            {"--class-weights", ""},
                            {"--blur", "false"},
                            {"--self-attention", "false"},
                            {"--clip-grad", ""}});
}

}  // namespace unet
