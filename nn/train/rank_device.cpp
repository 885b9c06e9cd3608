#include "nn/train/rank_device.h"

#include <algorithm>

#include "core/environment.h"
#include "core/error.h"
#include "dist/devices.h"

namespace unet {
namespace {

Precision choose_precision(std::optional<Precision> asked, const DeviceInfo& device,
                           const Notice& warn) {
  if (device.backend == Backend::kCpu) {
    if (asked && *asked != Precision::kFp32) {
      warn(fmt::format("the CPU computes in fp32, so --precision {} has no effect",
                       name_of(*asked)));
    }
    return Precision::kFp32;
  }
  const Precision precision = asked.value_or(device.has_bf16 ? Precision::kBf16 : Precision::kFp16);
  if (!supports(device, precision))
    throw InputError("{} cannot compute in {}", device.name, name_of(precision));
  return precision;
}

}  // namespace

RankDevice RankDevice::open(DeviceId id, const TrainOptions& run, dist::ProcessGroup& group,
                            int ranks, const Notice& warn) {
  dist::HostShare share = dist::share_host(group, warn);
  if (run.dry_run) share = {std::max(share.threads / ranks, 1), ranks};
  RankDevice own{.options = {.memory_limit = run.memory_limit,
                             .threads = run.threads > 0 ? run.threads : share.threads,
                             .autotune = run.autotune,
                             .tuning_folder = cache_folder() + "/engines"}};
  // With cores to spare, the scheduler does better left alone.
  if (!id.gpu && std::ssize(share.cpus) == own.options.threads) own.cpus = share.cpus;

  const bool absent = run.dry_run && id.gpu && *id.gpu >= count_gpus().count;
  own.device = absent ? Device::plan(id.backend(), own.options) : id.open(own.options);
  own.info = own.device->info();
  if (absent) {
    own.info.name = fmt::format("GPU {} (absent)", id.name());
  } else {
    own.free_bytes = own.device->driver().free_bytes() / (id.gpu ? 1 : share.ranks);
  }
  own.free_host_bytes = make_cpu_driver()->free_bytes() / share.ranks;
  own.precision = choose_precision(run.precision, own.info, warn);
  return own;
}

void RankDevice::connect(dist::ProcessGroup& group, const dist::Traffic& traffic) {
  if (!cpus.empty()) dist::pin_process(cpus);
  const int64_t before = device->driver().free_bytes();
  communicator = dist::connect(group, *device, traffic);
  if (info.backend == Backend::kCpu || group.size() == 1) return;
  free_bytes = device->driver().free_bytes();
  communicator_bytes = std::max<int64_t>(before - free_bytes, 0);
}

std::unique_ptr<Context> RankDevice::into_context(bool sync_batch_norm) {
  return std::make_unique<Context>(std::move(device), Context::Options{precision, sync_batch_norm},
                                   std::move(communicator));
}

}  // namespace unet
