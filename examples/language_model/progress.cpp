#include "progress.h"

namespace lm {
namespace {

using namespace unet;

std::vector<NamedTensor> parts_of(const AwdLstm::State& state) {
  std::vector<NamedTensor> parts;
  for (size_t layer = 0; layer < state.size(); ++layer) {
    parts.push_back({fmt::format("hidden.{}", layer), state[layer].hidden});
    parts.push_back({fmt::format("cell.{}", layer), state[layer].cell});
  }
  return parts;
}

}  // namespace

StateDict Progress::gather(const Rank& rank, int64_t batch_size) const {
  StateDict saved;
  saved.metadata = {{"epoch", std::to_string(epoch)},
                    {"step", std::to_string(step)},
                    {"loss_sum", fmt::format("{}", loss_sum)},
                    {"seconds", fmt::format("{}", seconds)},
                    {"history", history}};
  for (const auto& [name, part] : parts_of(state))
    saved.tensors.push_back(
        {name, {batch_size, part.channels()}, rank.all_gather(to_vector(part))});
  return saved;
}

void Progress::restore(const StateDict& saved, Interval rows) {
  epoch = std::stoll(saved.metadata.at("epoch"));
  step = std::stoll(saved.metadata.at("step"));
  loss_sum = std::stod(saved.metadata.at("loss_sum"));
  seconds = std::stod(saved.metadata.at("seconds"));
  history = saved.metadata.at("history");
  for (const auto& [name, part] : parts_of(state)) {
    const auto all = saved.at(name).values.begin();
    const std::vector mine(all + rows.first * part.channels(), all + rows.end * part.channels());
    assign(part, to_tensor(part.context(), part.shape(), mine, part.dtype()));
  }
}

}  // namespace lm
