#include "tools/cpp/rank.h"

#include <algorithm>
#include <cstring>

#include "dist/signals.h"
#include "nn/train/rank_device.h"
#include "tools/cli/console.h"
#include "tools/cli/launch.h"

namespace unet {
namespace {

template <class T>
std::string raw_bytes(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

template <class T>
std::vector<T> values_in(const std::vector<std::string>& pieces) {
  std::vector<T> values;
  for (const std::string& bytes : pieces) {
    const size_t first = values.size();
    values.resize(first + bytes.size() / sizeof(T));
    std::ranges::copy(bytes, reinterpret_cast<char*>(values.data() + first));
  }
  return values;
}

std::unique_ptr<Context> open_context(tools::Launch& launch, const RankOptions& options,
                                      std::optional<RankDevice>& device) {
  TrainOptions asked;
  asked.threads = options.threads;
  asked.precision = precision_named(options.precision);
  if (!asked.precision && options.precision != "auto")
    throw InputError("--precision {}: expected auto, fp32, tf32, fp16 or bf16", options.precision);

  const auto warn = [&](const std::string& text) {
    if (launch.rank() == 0) tools::print_warning(text);
  };
  device = RankDevice::open(launch.device(), asked, launch.group(), launch.ranks(), warn);
  device->connect(launch.group(), {.beside_gradients = options.sync_batch_norm});
  return device->into_context(options.sync_batch_norm);
}

}  // namespace

void Rank::log(const std::string& line) const {
  if (is_root()) tools::print_note(line);
}

std::vector<std::string> Rank::gather_bytes(const std::string& mine) const {
  context_.stream().synchronize();
  return group_.all_gather_bytes(mine);
}

void Rank::all_reduce(const Tensor& tensor) const {
  context_.communicator().all_reduce(context_.stream(), tensor.mutable_view());
}

double Rank::all_reduce(double mine) const {
  double sum = 0;
  for (const double part : values_in<double>(gather_bytes(raw_bytes<double>({mine})))) sum += part;
  return sum;
}

std::string Rank::broadcast(const std::string& bytes) const {
  return gather_bytes(is_root() ? bytes : "")[0];
}

std::vector<float> Rank::all_gather(const std::vector<float>& mine) const {
  return values_in<float>(gather_bytes(raw_bytes(mine)));
}

void Rank::barrier() const { gather_bytes(""); }

void Rank::on_root(const std::function<void()>& work) const {
  context_.stream().synchronize();
  group_.pause_watchdog(true);
  if (is_root()) work();
  barrier();
  group_.pause_watchdog(false);
}

bool Rank::stop_requested() {
  group_.defer_signals();
  const int64_t period = context_.device().backend() == Backend::kCpu ? 1 : 16;
  if (stop_signal_ == 0 && ++stop_queries_ % period == 0)
    stop_signal_ =
        std::ranges::max(values_in<int>(gather_bytes(raw_bytes<int>({dist::stop_signal()}))));
  return stop_signal_ != 0;
}

int run_ranks(int argc, char** argv, const RankOptions& options,
              const std::function<void(Rank&)>& body) try {
  tools::prepare_console();
  tools::Launch launch(
      {options.devices, options.timeout_seconds, options.port, {argv, argv + argc}}, false);
  int signal = 0;
  {
    // Outside the guard, since destroying either waits for the other ranks.
    std::optional<RankDevice> device;
    std::unique_ptr<Context> context;
    launch.guard([&] {
      context = open_context(launch, options, device);
      launch.group().pause_watchdog(false);
      Rank rank(launch.group(), *context);
      body(rank);
      launch.group().pause_watchdog(true);  // Rank 0 may have more to do than the others.
      rank.barrier();
      signal = rank.stop_signal();
    });
  }
  launch.group().finish();
  if (signal != 0) return 128 + signal;
  tools::require_results_written();
  return 0;
} catch (const std::exception& error) {
  tools::print_error(tools::cause_of(error));
  return tools::exit_status_of(error);
}

}  // namespace unet
