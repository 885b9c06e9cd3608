#include <nccl.h>

#include <cstdlib>
#include <exception>

#include "core/error.h"
#include "core/format.h"
#include "dist/connect.h"

namespace unet::dist {
namespace {

void check_nccl(ncclResult_t status, const char* call) {
  if (status == ncclSuccess) return;
  throw Error("{} failed: {} {}", call, ncclGetErrorString(status),
              printable(ncclGetLastError(nullptr)));
}

ncclDataType_t summed_type(DType dtype) {
  switch (dtype) {
    case DType::kF32: return ncclFloat32;
    case DType::kF64: return ncclFloat64;
    case DType::kI64: return ncclInt64;
    default: throw Error("all_reduce: {} is too narrow to sum", dtype);
  }
}

cudaStream_t queue_of(const Stream& stream) { return static_cast<cudaStream_t>(stream.native()); }

/// One blocking communicator, one thread that calls it, and the same calls on every rank: that
/// cannot deadlock. It runs them in the order of issue, whatever their streams, so a norm's
/// all-reduce waits for a bucket in flight. NCCL has no timeout, and aborting it can hang; the
/// group's watchdog exits.
class NcclRanks final : public Communicator {
 public:
  NcclRanks(ProcessGroup& group, Device& device)
      : Communicator(group.rank(), group.size()),
        group_(group),
        side_(device),
        fork_(device),
        joined_(device) {
    if (group.placement().one_machine) setenv("NCCL_SOCKET_IFNAME", "lo", 0);
    ncclUniqueId id{};
    if (group.is_root()) check_nccl(ncclGetUniqueId(&id), "ncclGetUniqueId");
    id = decode<ncclUniqueId>(group.broadcast_bytes(encode(id)));

    device.driver().activate();
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 1;
    settle(ncclCommInitRankConfig(&comm_, size(), id, rank(), &config), "ncclCommInitRankConfig");
    group.expect_queued_collectives();
  }

  ~NcclRanks() override {
    if (std::uncaught_exceptions() > 0) return;  // The other ranks will not come to this.
    try {
      side_.synchronize();
      side_.device().stream().synchronize();
      settle(ncclCommFinalize(comm_), "ncclCommFinalize");
      ncclCommDestroy(comm_);
    } catch (const std::exception&) {
      // Nothing is lost: the run's results are on disk, and the process is about to end.
    }
  }

  void all_reduce(Stream& stream, View values) override {
    if (values.elements() == 0) return;
    group_.count_collective("an all-reduce");
    settle(ncclAllReduce(values.data, values.data, values.elements(), summed_type(values.dtype),
                         ncclSum, comm_, queue_of(stream)),
           "ncclAllReduce");
  }

  void start_all_reduce(Stream& stream, View values) override {
    stream.record(fork_);
    side_.wait(fork_);
    all_reduce(side_, values);
  }

  void join(Stream& stream) override {
    side_.record(joined_);
    stream.wait(joined_);
  }

  void broadcast(Stream& stream, View values, int root) override {
    if (values.elements() == 0) return;
    group_.count_collective("a broadcast");
    settle(ncclBroadcast(values.data, values.data, values.bytes(), ncclUint8, root, comm_,
                         queue_of(stream)),
           "ncclBroadcast");
  }

  void all_gather(Stream& stream, ConstView mine, View all) override {
    if (mine.elements() == 0) return;
    group_.count_collective("an all-gather");
    settle(ncclAllGather(mine.data, all.data, mine.bytes(), ncclUint8, comm_, queue_of(stream)),
           "ncclAllGather");
  }

  void exchange(Stream& stream, std::span<const Send> sends,
                std::span<const Receive> receives) override {
    group_.count_collective("an exchange");
    cudaStream_t queue = queue_of(stream);
    check_nccl(ncclGroupStart(), "ncclGroupStart");
    for (const auto& [peer, data] : sends) {
      check_nccl(ncclSend(data.data, data.bytes(), ncclUint8, peer, comm_, queue), "ncclSend");
    }
    for (const auto& [peer, data] : receives) {
      check_nccl(ncclRecv(data.data, data.bytes(), ncclUint8, peer, comm_, queue), "ncclRecv");
    }
    settle(ncclGroupEnd(), "ncclGroupEnd");
  }

  void barrier(Stream& stream) override {
    stream.synchronize();
    group_.barrier();
  }

  void count_replay() override { group_.count_collective("a replayed step"); }

 private:
  /// NCCL_COMM_BLOCKING=0 overrides the configuration, and a call may then return before it is
  /// queued.
  void settle(ncclResult_t status, const char* call) {
    while (status == ncclInProgress) check_nccl(ncclCommGetAsyncError(comm_, &status), call);
    check_nccl(status, call);
  }

  ProcessGroup& group_;
  Stream side_;
  Event fork_, joined_;
  ncclComm_t comm_ = nullptr;
};

}  // namespace

std::unique_ptr<Communicator> connect_nccl(ProcessGroup& group, Device& device) {
  return std::make_unique<NcclRanks>(group, device);
}

std::string nccl_version() {
  int version = 0;
  ncclGetVersion(&version);
  return fmt::format("NCCL {}.{}.{}", version / 10000, version / 100 % 100, version % 100);
}

}  // namespace unet::dist
