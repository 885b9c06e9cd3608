#include "dist/connect.h"

#include <algorithm>

#include "core/error.h"

namespace unet::dist {
namespace {

constexpr bool kHasNccl = UNET_HAS_NCCL;

void require_distinct_gpus(ProcessGroup& group, const DeviceInfo& mine) {
  const std::vector<std::string> all = group.all_gather_bytes(mine.uuid);
  for (int other = 0; other < group.rank(); ++other) {
    if (all[other].empty() != mine.uuid.empty()) {
      throw InputError("it runs on {}, but rank {} on {}", mine.name, other,
                       mine.uuid.empty() ? "a GPU" : "the CPU");
    }
    if (!mine.uuid.empty() && all[other] == mine.uuid) {
      throw InputError("it has the same GPU as rank {}, {}; each rank needs its own", other,
                       mine.name);
    }
  }
  group.barrier();  // Nobody enters NCCL if anybody has thrown.
}

std::unique_ptr<Communicator> open(ProcessGroup& group, Device& device) {
  if (device.backend() == Backend::kCpu) return connect_gloo(group);
  if constexpr (kHasNccl) return connect_nccl(group, device);
  throw InputError("this build has no NCCL, so it trains on one GPU only; name one in --devices");
}

void probe(Communicator& ranks, Device& device) {
  const Buffer buffer = device.allocator().allocate(sizeof(int64_t));
  const View view = buffer.view(Shape::vector(1), DType::kI64);
  int64_t value = ranks.rank() + 1;
  device.stream().upload(&value, view);
  ranks.all_reduce(device.stream(), view);
  device.stream().download(view, &value);
  device.stream().synchronize();
  if (const int64_t want = int64_t{ranks.size()} * (ranks.size() + 1) / 2; value != want) {
    throw Error("a trial all-reduce gave {} and not {}; {}", value, want, kNcclCures);
  }
}

}  // namespace

std::unique_ptr<Communicator> connect(ProcessGroup& group, Device& device) {
  return group.size() == 1 ? std::make_unique<NoPeers>() : connect_always(group, device);
}

std::unique_ptr<Communicator> connect_always(ProcessGroup& group, Device& device) {
  require_distinct_gpus(group, device.info());

  // Consumer cards can pass NCCL's start and then hang in the first collective.
  const double seconds = std::clamp(group.timeout_seconds(), 30.0, 120.0);
  const char* cures = device.backend() == Backend::kCpu
                          ? "check the firewall, or set GLOO_SOCKET_IFNAME"
                          : kNcclCures;
  group.arm(seconds,
            fmt::format("the first all-reduce has not finished in {:g} s; {}", seconds, cures));
  std::unique_ptr<Communicator> ranks = open(group, device);
  probe(*ranks, device);
  group.disarm();
  device.allocator().trim();
  return ranks;
}

std::vector<std::string> library_versions() {
  std::vector<std::string> versions{gloo_version()};
  if constexpr (kHasNccl) versions.push_back(nccl_version());
  return versions;
}

}  // namespace unet::dist
