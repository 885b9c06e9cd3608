// Times the scan and the loader with no network, and prints the seconds as a JSON object.
// bench/loading.py runs it.

#include "data/load/loader.h"

#include <fmt/ranges.h>

#include <chrono>

#include "data/load/sampler.h"
#include "data/scan/scanner.h"
#include "tools/cli/console.h"
#include "tools/cli/option_kinds.h"

namespace {

using namespace unet;

struct Arguments {
  data::DataOptions data{.valid_share = 0};
  int64_t size = 800;
  int64_t batch_size = 4;
  int64_t epochs = 4;
  int threads = 1;
};

double seconds_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

int measure(Arguments arguments) {
  arguments.data.size = {arguments.size, arguments.size};
  data::Dataset dataset;
  Context context(Device::cpu({.threads = arguments.threads}), {});
  std::optional<data::Loader> loader;
  const double scan = seconds_of([&] {
    dataset = data::find_dataset(arguments.data, 0, arguments.threads, tools::print_warning);
    data::scan_files(dataset, arguments.data, arguments.threads, tools::print_warning);
    loader.emplace(context, dataset, arguments.batch_size);
  });

  const data::Sampler sampler{dataset.size(), arguments.batch_size, true};
  std::vector<double> epochs(arguments.epochs);
  for (int64_t epoch = 0; epoch < arguments.epochs; ++epoch) {
    const std::vector<data::BatchIndices> batches = sampler.batches(epoch);
    const auto requests = [&](int64_t batch) {
      std::vector<data::Request> all;
      for (const int64_t item : batches[batch]) all.push_back(data::central_request(dataset, item));
      return all;
    };
    epochs[epoch] = seconds_of([&] {
      loader->start({sampler.steps(), requests});
      for (int64_t step = 0; step < sampler.steps(); ++step) loader->next();
    });
  }
  tools::print_result(
      fmt::format(R"({{"scan": {}, "epochs": [{}]}})", scan, fmt::join(epochs, ", ")));
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  using namespace unet::tools;
  Arguments arguments;
  const Command command{
      "bench_loader",
      "Times the scan and the loader.",
      {{"Options",
        {path_option({"DATA", "DIR", "A data set."}, arguments.data.root),
         path_option({"--cache-dir", "DIR", "An empty folder."}, arguments.data.cache.folder),
         integer_option({"--size", "N", "The network's."}, arguments.size, 1, 10'000),
         integer_option({"--batch-size", "N", ""}, arguments.batch_size, 1, 1024),
         integer_option({"--epochs", "N", ""}, arguments.epochs, 0, 1000),
         threads_option(arguments.threads)}}}};
  return run_command(command, argc, argv, [&] { return measure(arguments); });
}
