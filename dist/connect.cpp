#include "dist/connect.h"

#include <algorithm>

#include "core/environment.h"
#include "core/error.h"
#include "core/nvidia_library.h"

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
    if (!mine.uuid.empty() && all[other] == mine.uuid && !ranks_share_gpu()) {
      throw InputError("it has the same GPU as rank {}, {}; each rank needs its own", other,
                       mine.name);
    }
  }
  group.barrier();  // Nobody enters NCCL if anybody has thrown.
}

std::unique_ptr<Communicator> open(ProcessGroup& group, Device& device, const Traffic& traffic) {
  if (device.backend() == Backend::kCpu) return connect_gloo(group);
  if constexpr (kHasNccl) return connect_nccl(group, device, traffic);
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

/// NCCL sets up each algorithm and each peer at its first use, which takes hundreds of megabytes.
/// It picks the algorithm by the size, so this goes through those of a run, up to a bucket's.
void warm_up(Communicator& ranks, Device& device, const Traffic& traffic) {
  constexpr int64_t kMaxBytes = int64_t{32} << 20;
  Stream& stream = device.stream();
  Allocator own(device.driver(), stream, {.limit = 4 * kMaxBytes});  // The run's limit may be less.
  const Buffer buffer = own.allocate(kMaxBytes);
  const auto floats = [&](int64_t bytes) {
    return buffer.view(Shape::vector(bytes / size_of(DType::kF32)), DType::kF32);
  };
  stream.zero(floats(kMaxBytes));
  for (int64_t bytes = 32; bytes <= kMaxBytes; bytes *= 16) {
    ranks.all_reduce(stream, floats(bytes));
    ranks.broadcast(stream, floats(bytes), 0);
    ranks.start_all_reduce(stream, floats(bytes));
    ranks.join(stream);
  }
  for (const int64_t bytes : {int64_t{32}, kMaxBytes / 64 / ranks.size() * 32}) {
    const auto part = [&](int rank) {
      return View(buffer.data() + rank * bytes, floats(bytes).shape, DType::kF32);
    };
    std::vector<Communicator::Send> sends;
    std::vector<Communicator::Receive> receives;
    for (const int peer : traffic.peers) {
      sends.push_back({peer, part(ranks.rank())});
      receives.push_back({peer, part(peer)});
    }
    ranks.exchange(stream, sends, receives);
  }
  stream.synchronize();
}

}  // namespace

std::unique_ptr<Communicator> connect(ProcessGroup& group, Device& device, const Traffic& traffic) {
  return group.size() == 1 ? std::make_unique<NoPeers>() : connect_always(group, device, traffic);
}

std::unique_ptr<Communicator> connect_always(ProcessGroup& group, Device& device,
                                             const Traffic& traffic) {
  require_distinct_gpus(group, device.info());

  // Consumer cards can pass NCCL's start and then hang in the first collective.
  const double seconds = std::clamp(group.timeout_seconds(), 30.0, 120.0);
  const char* cures = device.backend() == Backend::kCpu
                          ? "check the firewall, or set GLOO_SOCKET_IFNAME"
                          : kNcclCures;
  group.arm(seconds,
            fmt::format("the first all-reduce has not finished in {:g} s; {}", seconds, cures));
  std::unique_ptr<Communicator> ranks = open(group, device, traffic);
  probe(*ranks, device);
  if (device.backend() == Backend::kCuda) warm_up(*ranks, device, traffic);
  group.disarm();
  device.allocator().trim();
  return ranks;
}

std::vector<std::string> library_versions() {
  std::vector<std::string> versions{gloo_version()};
  if constexpr (kHasNccl) {
    if (NvidiaLibrary::nccl().loaded()) versions.push_back(nccl_version());
  }
  return versions;
}

std::string nccl_trouble() {
  if constexpr (kHasNccl) return NvidiaLibrary::nccl().trouble();
  return "this build has no NCCL; build again with NCCL_ROOT set";
}

}  // namespace unet::dist
