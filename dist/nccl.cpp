#include <nccl.h>

#include <algorithm>
#include <cstdlib>
#include <exception>

#include "core/environment.h"
#include "core/error.h"
#include "core/format.h"
#include "dist/collectives.h"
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
    case DType::kBF16: return ncclBfloat16;
    case DType::kF32: return ncclFloat32;
    case DType::kF64: return ncclFloat64;
    case DType::kI64: return ncclInt64;
    default: throw Error("all_reduce: {} is too narrow to sum", dtype);
  }
}

cudaStream_t queue_of(const Stream& stream) { return static_cast<cudaStream_t>(stream.native()); }

/// Defaults, which the user's own values override. NCCL reads them once, at its first use.
void configure(const ProcessGroup& group) {
  if (group.placement().one_machine) setenv("NCCL_SOCKET_IFNAME", "lo", 0);
  // A captured exchange would register the whole arena with the network card, which can hang.
  setenv("NCCL_GRAPH_REGISTER", "0", 0);
  if (!ranks_share_gpu()) return;
  // It refuses a shared GPU only to ranks on one host.
  setenv("NCCL_HOSTID", fmt::format("rank{}", group.rank()).c_str(), 1);
  setenv("NCCL_NET", "Socket", 0);
}

/// Two communicators on one GPU can deadlock, unless NCCL keeps their kernels in the order of
/// issue.
bool orders_launches(ProcessGroup& group) {
  int version = 0;
  ncclGetVersion(&version);
  setenv("NCCL_LAUNCH_ORDER_IMPLICIT", "1", 0);
  const bool mine =
      version >= NCCL_VERSION(2, 26, 0) && environment("NCCL_LAUNCH_ORDER_IMPLICIT") == "1";
  return std::ranges::count(dist::all_gather(group, int{mine}), 1) == group.size();
}

/// Blocking communicators, one thread that calls them, and the same calls on every rank: that
/// cannot deadlock. A communicator runs its calls in the order of issue, whatever their streams, so
/// where a norm's all-reduce would wait for a bucket in flight, the buckets get one of their own.
/// NCCL has no timeout, and aborting it can hang; the group's watchdog exits.
class NcclRanks final : public Communicator {
 public:
  NcclRanks(ProcessGroup& group, Device& device, const Traffic& traffic)
      : Communicator(group.rank(), group.size()),
        group_(group),
        side_(device),
        fork_(device),
        joined_(device) {
    configure(group);
    const bool apart = traffic.beside_gradients && orders_launches(group);
    device.driver().activate();
    open(comm_);
    side_comm_ = comm_;
    if (apart) open(side_comm_);
    group.expect_queued_collectives();
  }

  ~NcclRanks() override {
    if (std::uncaught_exceptions() > 0) return;  // The other ranks will not come to this.
    try {
      side_.synchronize();
      side_.device().stream().synchronize();
      if (side_comm_ != comm_) close(side_comm_);
      close(comm_);
    } catch (const std::exception&) {
      // Nothing is lost: the run's results are on disk, and the process is about to end.
    }
  }

  void all_reduce(Stream& stream, View values) override { all_reduce_on(comm_, stream, values); }

  void start_all_reduce(Stream& stream, View values) override {
    stream.record(fork_);
    side_.wait(fork_);
    all_reduce_on(side_comm_, side_, values);
  }

  void join(Stream& stream) override {
    side_.record(joined_);
    stream.wait(joined_);
  }

  void broadcast(Stream& stream, View values, int root) override {
    if (values.elements() == 0) return;
    group_.count_collective("a broadcast");
    settle(comm_,
           ncclBroadcast(values.data, values.data, values.bytes(), ncclUint8, root, comm_,
                         queue_of(stream)),
           "ncclBroadcast");
  }

  void all_gather(Stream& stream, ConstView mine, View all) override {
    if (mine.elements() == 0) return;
    group_.count_collective("an all-gather");
    settle(comm_,
           ncclAllGather(mine.data, all.data, mine.bytes(), ncclUint8, comm_, queue_of(stream)),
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
    settle(comm_, ncclGroupEnd(), "ncclGroupEnd");
  }

  void barrier(Stream& stream) override {
    stream.synchronize();
    group_.barrier();
  }

  void count_replay() override { group_.count_collective("a replayed step"); }

 private:
  void open(ncclComm_t& comm) {
    ncclUniqueId id{};
    if (group_.is_root()) check_nccl(ncclGetUniqueId(&id), "ncclGetUniqueId");
    id = decode<ncclUniqueId>(group_.broadcast_bytes(encode(id)));
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 1;
    const ncclResult_t status = ncclCommInitRankConfig(&comm, size(), id, rank(), &config);
    settle(comm, status, "ncclCommInitRankConfig");
  }

  static void close(ncclComm_t comm) {
    settle(comm, ncclCommFinalize(comm), "ncclCommFinalize");
    ncclCommDestroy(comm);
  }

  void all_reduce_on(ncclComm_t comm, Stream& stream, View values) {
    if (values.elements() == 0) return;
    group_.count_collective("an all-reduce");
    settle(comm,
           ncclAllReduce(values.data, values.data, values.elements(), summed_type(values.dtype),
                         ncclSum, comm, queue_of(stream)),
           "ncclAllReduce");
  }

  /// NCCL_COMM_BLOCKING=0 overrides the configuration, and a call may then return before it is
  /// queued.
  static void settle(ncclComm_t comm, ncclResult_t status, const char* call) {
    while (status == ncclInProgress) check_nccl(ncclCommGetAsyncError(comm, &status), call);
    check_nccl(status, call);
  }

  ProcessGroup& group_;
  Stream side_;
  Event fork_, joined_;
  ncclComm_t comm_ = nullptr;
  ncclComm_t side_comm_ = nullptr;
};

}  // namespace

std::unique_ptr<Communicator> connect_nccl(ProcessGroup& group, Device& device,
                                           const Traffic& traffic) {
  return std::make_unique<NcclRanks>(group, device, traffic);
}

std::string nccl_version() {
  int version = 0;
  ncclGetVersion(&version);
  return fmt::format("NCCL {}.{}.{}", version / 10000, version / 100 % 100, version % 100);
}

}  // namespace unet::dist
