#include <benchmark/benchmark.h>

#include "bench/suite.h"
#include "core/error.h"
#include "dist/connect.h"
#include "dist/devices.h"
#include "tools/cli/console.h"
#include "tools/cli/launch.h"
#include "tools/cli/option_kinds.h"

namespace {

using namespace unet;

struct Arguments {
  tools::LaunchArguments launch;
  int64_t size = 0;
  int64_t batch_size = 8;
  int threads = 0;
};

class Silent final : public benchmark::BenchmarkReporter {
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& /*runs*/) override {}
};

int measure(const Arguments& arguments) {
  if (arguments.size % 32 != 0) throw InputError("--size must be a multiple of 32");
  tools::Launch launch(arguments.launch, false);
  dist::ProcessGroup& group = launch.group();
  std::unique_ptr<Context> context;
  launch.guard([&] {
    const int share = dist::share_host(group, tools::print_warning).threads;
    const bool on_gpu = launch.device().gpu.has_value();
    std::unique_ptr<Device> device =
        launch.device().open({.threads = arguments.threads > 0 ? arguments.threads : share});
    const Precision half = device->info().has_bf16 ? Precision::kBf16 : Precision::kFp16;
    std::unique_ptr<Communicator> ranks = dist::connect(group, *device);
    context = std::make_unique<Context>(
        std::move(device), Context::Options{on_gpu ? half : Precision::kFp32}, std::move(ranks));

    if (group.size() > 1) {
      bench::add_all_reduce(*context);
      Silent silent;
      benchmark::RunSpecifiedBenchmarks(group.is_root() ? nullptr : &silent);
      return;
    }
    const int64_t usual = on_gpu ? 800 : 128;
    const int64_t size = arguments.size > 0 ? arguments.size : usual;
    const bench::Suite suite(*context, {arguments.batch_size, size, size, 3});
    bench::add_convolutions(suite);
    bench::add_kernels(suite);
    bench::add_training(suite);
    bench::add_volumes(suite);
    benchmark::RunSpecifiedBenchmarks();
  });
  context.reset();
  group.finish();
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  using namespace unet::tools;
  Arguments arguments{{.command_line = {argv, argv + argc}}};
  const Command command{
      "unet_bench",
      "Times every kernel, the loader and the step on one device, or all-reduce on several. It "
      "also takes Google Benchmark's --benchmark_* options.",
      {{"Shapes",
        {integer_option({"--size", "N", "Of the U-Net's images. Default: 800 on a GPU, else 128."},
                        arguments.size, 32, 8192),
         integer_option({"--batch-size", "N", ""}, arguments.batch_size, 1, 1024),
         threads_option(arguments.threads)}},
       {"Devices", launch_options(arguments.launch)}},
      "  unet_bench --devices cpu --benchmark_filter=conv3x3\n  unet_bench --devices 0,1"};
  if (argc < 2 || std::string_view(argv[1]) != "--help") benchmark::Initialize(&argc, argv);
  return run_command(command, argc, argv, [&] { return measure(arguments); });
}
