#include "tools/doctor.h"

#include <algorithm>
#include <cmath>
#include <sstream>

#include "core/format.h"
#include "core/nvidia_library.h"
#include "core/thread_pool.h"
#include "dist/collectives.h"
#include "dist/connect.h"
#include "kernels/cast.h"
#include "kernels/cpu/gemm.h"
#include "kernels/cuda/cublas.h"
#include "kernels/cuda/cudnn.h"
#include "nn/train/learner.h"
#include "nn/weights/state.h"
#include "tools/cli/console.h"

namespace unet::tools {
namespace {

struct StepResult {
  double loss;
  std::vector<float> gradients;
};

/// One training step of the tiny network, on stripes with noise.
StepResult training_step(const DeviceId& id, Precision precision) {
  Context context(id.open({.threads = id.gpu ? 1 : 0}), {precision});
  Learner learner(context, {{architecture_named("tiny"), 3, 4}});
  load_state(learner.store(), 0);

  const Shape shape{4, 72, 88, 3};
  std::vector<float> pixels(shape.pixels() * kPackSize);
  std::vector<uint8_t> classes(shape.pixels());
  for (int64_t pixel = 0; pixel < shape.pixels(); ++pixel) {
    classes[pixel] = pixel / shape.w / 6 % 4;
    for (int64_t c = 0; c < shape.c; ++c) {
      pixels[pixel * kPackSize + c] = Random(c).normal(pixel) + (c == classes[pixel] ? 1.0F : 0.0F);
    }
  }
  const Tensor wide = Tensor::empty(context, shape, DType::kF32);
  const data::Batch batch{Tensor::empty(context, shape, context.activation_dtype()),
                          Tensor::empty(context, shape.with_channels(1), DType::kU8)};
  wide.write(pixels);
  batch.labels.write(classes);
  kernels::cast(context.stream(), wide.view(), batch.images.mutable_view());

  // With no scale, fp16's gradients compare with the CPU's and cannot overflow.
  learner.stepper().loss_scale().write(std::vector<float>{1, 0, 0, 0, 0, 0, 0, 0});
  learner.step(StepInput::whole(batch, shape.n));
  return {learner.stepper().take_status(0).value().loss, learner.store().gradients().read<float>()};
}

std::string verdict(bool passed, const std::string& text) {
  return (passed ? "  ok      " : "  FAILED  ") + text + '\n';
}

std::string check_step(const DeviceId& id, Precision precision, const StepResult& want) {
  const StepResult got = training_step(id, precision);
  double error = 0;
  double size = 0;
  for (size_t i = 0; i < want.gradients.size(); ++i) {
    error += std::pow(got.gradients[i] - want.gradients[i], 2);
    size += std::pow(want.gradients[i], 2);
  }
  const double loss_error = std::abs(got.loss / want.loss - 1);
  const double gradient_error = std::sqrt(error / size);
  // Rounding flips some ReLUs, so gradients differ far more than losses do.
  const bool exact = precision == Precision::kFp32;
  return verdict(
      loss_error < (exact ? 1e-5 : 1e-2) && gradient_error < (exact ? 1e-2 : 0.2),
      fmt::format(
          "a training step in {}: the loss is {:.1e} and the gradients {:.1e} from the CPU's",
          name_of(precision), loss_error, gradient_error));
}

std::string check_all_reduce(Context& context) {
  Communicator& ranks = context.communicator();
  constexpr int64_t kCount = int64_t{1} << 22;
  // Small whole numbers, whose sum is exact in any order.
  const auto value = [](int64_t rank, int64_t i) {
    return static_cast<float>((i + 7 * rank) % 1021);
  };
  std::vector<float> mine(kCount);
  std::vector<float> want(kCount);
  for (int64_t i = 0; i < kCount; ++i) {
    mine[i] = value(ranks.rank(), i);
    for (int rank = 0; rank < ranks.size(); ++rank) want[i] += value(rank, i);
  }
  const Tensor values = Tensor::empty(context, Shape::vector(kCount), DType::kF32);
  values.write(mine);
  ranks.all_reduce(context.stream(), values.mutable_view());
  return verdict(
      values.read<float>() == want,
      fmt::format("an all-reduce of {} over {} rank{}", format_bytes(values.view().bytes()),
                  ranks.size(), ranks.size() > 1 ? "s" : ""));
}

void print_machine() {
  const GpuList gpus = count_gpus();
  std::vector<std::string> versions = dist::library_versions();
  std::vector<std::string> missing;
  const auto note = [&](const char* purpose, const std::string& trouble) {
    if (!trouble.empty()) missing.push_back(fmt::format("missing for {}: {}", purpose, trouble));
    return trouble.empty();
  };
  if constexpr (kHasCuda) {
    if (note("any GPU", NvidiaLibrary::cudnn().trouble()))
      versions.push_back(kernels::cuda::cudnn_version());
    if (note("attention, LSTMs and the feature loss on a GPU", NvidiaLibrary::cublas().trouble()))
      versions.push_back(kernels::cuda::cublas_version());
    note("several GPUs", dist::nccl_trouble());
  }
  if (gpus.count > 0) versions.push_back(gpus.versions);
  print_result(fmt::format("libunet {}; {}", UNET_VERSION, joined(versions)));
  print_result(fmt::format("CPU: {} threads, vectors of {} floats", available_cpus(),
                           kernels::cpu::vector_unit().lanes));
  if (gpus.count == 0) print_result("no GPU: " + gpus.reason);
  for (const std::string& line : missing) print_result(line);
  for (int index = 0; index < gpus.count; ++index)
    print_result(make_cuda_driver(index)->info().name);
}

}  // namespace

Command doctor_command(LaunchArguments& arguments) {
  return {
      "unet_doctor",
      "Lists devices and libraries, and checks a training step and an all-reduce on each device.",
      {{"Options", launch_options(arguments)}},
      "  unet_doctor\n  NCCL_P2P_DISABLE=1 unet_doctor --devices 0,1"};
}

int doctor(const LaunchArguments& arguments) {
  Launch launch(arguments, false);
  dist::ProcessGroup& group = launch.group();
  std::unique_ptr<Context> context;
  bool passed = true;
  launch.guard([&] {
    if (group.is_root()) print_machine();
    const DeviceId id = launch.device();
    std::unique_ptr<Device> device = id.open({});
    std::string report = fmt::format("rank {} on {}, {} free\n", group.rank(), device->info().name,
                                     format_bytes(device->driver().free_bytes()));

    // The CPU is checked against itself, which shows only that it runs and repeats.
    const StepResult want = training_step({}, Precision::kFp32);
    report += check_step(id, Precision::kFp32, want);
    if (id.gpu)
      report += check_step(id, device->info().has_bf16 ? Precision::kBf16 : Precision::kFp16, want);

    if (group.size() > 1 || !id.gpu || dist::nccl_trouble().empty()) {  // One GPU needs no NCCL.
      std::unique_ptr<Communicator> ranks = dist::connect_always(group, *device);
      context = std::make_unique<Context>(std::move(device), Context::Options{}, std::move(ranks));
      group.pause_watchdog(false);
      report += check_all_reduce(*context);
    }

    for (const std::string& text : dist::all_gather(group, report)) {
      passed = passed && text.find("FAILED") == std::string::npos;
      std::istringstream lines(text);
      for (std::string line; group.is_root() && std::getline(lines, line);) print_result(line);
    }
  });
  context.reset();
  group.finish();
  return passed ? 0 : 1;
}

}  // namespace unet::tools
