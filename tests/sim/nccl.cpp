// Stands in for NCCL, between real processes. A call is work on a stream, which blocks until every
// rank that it involves has come to a call of its own, and fails unless they match. Nothing is
// buffered, so an order of calls that would hang on GPUs hangs here. As in NCCL, memory is taken
// at the first collective and the first use of each peer, in the amounts that its users report.

#include <fmt/format.h>
#include <nccl.h>
#include <unistd.h>

#include <cstring>
#include <future>
#include <optional>
#include <random>
#include <set>
#include <utility>

#include "core/environment.h"
#include "core/error.h"
#include "core/half.h"
#include "dist/socket.h"
#include "tests/sim/machine.h"

using unet::dist::Socket;
using unet::sim::Access;
using unet::sim::Machine;
using unet::sim::Refusal;

struct ncclComm {  // NOLINT(readability-identifier-naming)
  int rank;
  int device;
  std::vector<Socket> peers;     // By rank.
  unet::sim::SimEvent last{};    // Calls run in the order of issue, whatever their streams.
  std::map<int, void*> buffers;  // By peer; its own rank stands for the collectives.
};

namespace {

using unet::dist::counted;
using unet::dist::decode;
using unet::dist::encode;

std::set<ncclComm*> open_comms;

unet::dist::Deadline never() { return unet::dist::after(1e6); }

/// What one call has to do with one peer.
struct Leg {
  std::string says;     // The call, as this rank sees it.
  std::string expects;  // The call that the peer must be in.
  std::vector<Access> sends;
  int64_t incoming_bytes = 0;
};

struct Call {
  ncclComm* comm = nullptr;
  cudaStream_t stream = nullptr;
  std::map<int, Leg> legs;
  std::vector<Access> accesses;
  /// Each gets what the peers have sent, by rank, and may consume it.
  std::vector<std::function<void(std::map<int, std::string>&)>> finishers;

  Access touch(const Machine& m, const void* pointer, size_t bytes, bool writes) {
    const auto count = static_cast<int64_t>(bytes);
    return accesses.emplace_back(
        Access{m.memory.translate(comm->device, pointer, count), count, writes});
  }

  /// The same call on every rank, in which this one sends `data` to all and gets `bytes` from some.
  void with_all(const std::string& name, const std::optional<Access>& data, int64_t bytes,
                int only_from = -1) {
    for (int peer = 0; peer < std::ssize(comm->peers); ++peer) {
      if (peer == comm->rank) continue;
      legs[peer] = {name, name, {}, only_from < 0 || peer == only_from ? bytes : 0};
      if (data) legs[peer].sends.push_back(*data);
    }
  }

  void run() const {
    for (const auto& [peer, leg] : legs) comm->peers[peer].send(counted(leg.says), never());
    for (const auto& [peer, leg] : legs) {
      const Socket& socket = comm->peers[peer];
      const std::string theirs =
          socket.receive(decode<uint64_t>(socket.receive(8, never())), never());
      if (theirs == leg.expects) continue;
      open_comms.erase(comm);  // It will never be destroyed.
      throw Refusal(cudaErrorLaunchFailure,
                    fmt::format("the ranks disagree: rank {} is in {}, and rank {} in {}",
                                comm->rank, leg.says, peer, theirs));
    }
    std::vector<std::future<void>> sending;
    sending.reserve(legs.size());
    for (const auto& entry : legs) {
      sending.push_back(std::async(std::launch::async, [this, &entry] {
        for (const Access& data : entry.second.sends) {
          comm->peers[entry.first].send(
              {reinterpret_cast<const char*>(data.begin), static_cast<size_t>(data.bytes)},
              never());
        }
      }));
    }
    std::map<int, std::string> received;
    for (const auto& [peer, leg] : legs)
      received[peer] = comm->peers[peer].receive(leg.incoming_bytes, never());
    for (std::future<void>& sent : sending) sent.get();
    for (const auto& finish : finishers) finish(received);
  }
};

thread_local std::optional<Call> group;

void connect_lazily(Machine& m, ncclComm& comm, int peer) {
  if (comm.buffers.contains(peer)) return;
  const int64_t bytes = int64_t{peer == comm.rank ? 600 : 470} * 1'000'000;
  void* const buffer = m.memory.allocate(comm.device, bytes, m.card->memory);
  if (buffer == nullptr) throw Refusal(cudaErrorMemoryAllocation, "out of memory in NCCL");
  comm.buffers[peer] = buffer;
}

ncclResult_t guarded_nccl(const std::function<void(Machine&)>& call) {
  if (unet::sim::guarded(call) == cudaSuccess) return ncclSuccess;
  unet::sim::take_last_error();
  return ncclInvalidUsage;
}

void submit(Machine& m, const Call& call) {
  unet::sim::SimStream& stream = m.current_stream(call.stream);
  if (stream.device != call.comm->device)
    throw Refusal(cudaErrorInvalidValue, "the communicator belongs to another GPU");
  if (open_comms.size() > 1 && unet::environment("NCCL_LAUNCH_ORDER_IMPLICIT") != "1")
    throw Refusal(cudaErrorInvalidValue, "two communicators may deadlock without an order");
  // NCCL orders a graph's calls with the others itself, and not by an event that a capture would
  // see. A call blocks here, so one order of starting is one of running.
  for (ncclComm* comm : open_comms) {
    if (comm->last.capture == stream.capture) m.scheduler.wait(stream, comm->last);
  }
  m.scheduler.enqueue(stream, {"a collective", call.accesses, [call] {
                                 try {
                                   call.run();
                                 } catch (const unet::Error& error) {
                                   throw Refusal(cudaErrorLaunchFailure, error.what());
                                 }
                               }});
  m.scheduler.record(stream, call.comm->last);
}

size_t element_bytes(ncclDataType_t type) {
  if (type == ncclUint8) return 1;
  if (type == ncclBfloat16) return 2;
  if (type == ncclFloat32) return 4;
  if (type == ncclFloat64 || type == ncclInt64) return 8;
  throw Refusal(cudaErrorNotSupported, "that type is not simulated");
}

std::byte* writable(const Access& access) { return const_cast<std::byte*>(access.begin); }

/// In the order of the ranks, so that all get the same bits.
template <class T, class Wide = T>
void add_up(const std::map<int, std::string>& parts, const Access& result) {
  auto* const sum = reinterpret_cast<T*>(writable(result));
  std::fill_n(sum, result.bytes / sizeof(T), T{});
  for (const auto& [rank, bytes] : parts) {
    const auto* const part = reinterpret_cast<const T*>(bytes.data());
    for (size_t i = 0; i < bytes.size() / sizeof(T); ++i)
      sum[i] = static_cast<T>(static_cast<Wide>(sum[i]) + static_cast<Wide>(part[i]));
  }
}

std::string copy_of(const Access& data) {
  return {reinterpret_cast<const char*>(data.begin), static_cast<size_t>(data.bytes)};
}

Call& open_group(ncclComm_t comm, cudaStream_t stream) {
  if (!group) throw Refusal(cudaErrorInvalidValue, "a send or a receive is outside a group");
  group->comm = comm;
  group->stream = stream;
  return *group;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

const char* ncclGetErrorString(ncclResult_t /*status*/) { return "invalid usage"; }
const char* ncclGetLastError(ncclComm_t /*comm*/) { return unet::sim::last_reason(); }

ncclResult_t ncclGetVersion(int* version) {
  *version = NCCL_VERSION_CODE;
  return ncclSuccess;
}

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  *id = {};
  fmt::format_to(id->internal, "libunet-sim-{}-{}", getpid(), std::random_device()());
  return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* made, int size, ncclUniqueId id, int rank,
                                    ncclConfig_t* /*config*/) {
  return guarded_nccl([&](Machine&) {
    auto comm = std::make_unique<ncclComm>(
        ncclComm{rank, Machine::current_device(), std::vector<Socket>(size)});
    comm->last.device = comm->device;
    const auto name = [&](int owner) { return fmt::format("{}-{}", id.internal, owner); };
    const Socket door = Socket::listen_local(name(rank));
    for (int lower = 0; lower < rank; ++lower) {
      comm->peers[lower] = Socket::connect_local(name(lower), never());
      comm->peers[lower].send(encode(rank) + encode(comm->device), never());
    }
    for (int higher = rank + 1; higher < size; ++higher) {
      Socket caller = door.accept(never()).value();
      const auto peer = decode<int>(caller.receive(sizeof(int), never()));
      if (decode<int>(caller.receive(sizeof(int), never())) == comm->device &&
          !unet::environment("NCCL_HOSTID")) {
        throw Refusal(cudaErrorInvalidValue, "two ranks share a GPU");
      }
      comm->peers.at(peer) = std::move(caller);
    }
    *made = comm.release();
    open_comms.insert(*made);
  });
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t /*comm*/, ncclResult_t* status) {
  return *status = ncclSuccess;
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
  return guarded_nccl([&](Machine& m) {
    if (!comm->last.capture) m.scheduler.synchronize(comm->last);
  });
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  return guarded_nccl([&](Machine& m) {
    for (const auto& [peer, buffer] : comm->buffers) m.memory.free(buffer);
    open_comms.erase(comm);
    delete comm;
  });
}

ncclResult_t ncclAllReduce(const void* from, void* to, size_t count, ncclDataType_t type,
                           ncclRedOp_t operation, ncclComm_t comm, cudaStream_t stream) {
  return guarded_nccl([&](Machine& m) {
    if (operation != ncclSum || type == ncclUint8)
      throw Refusal(cudaErrorNotSupported, "that sum is not simulated");
    connect_lazily(m, *comm, comm->rank);
    Call call{comm, stream};
    const Access mine = call.touch(m, from, count * element_bytes(type), false);
    const Access result = call.touch(m, to, mine.bytes, true);
    call.with_all(fmt::format("an all-reduce of {} of type {}", count, int{type}), mine,
                  mine.bytes);
    call.finishers.emplace_back([=](std::map<int, std::string>& parts) {
      parts[comm->rank] = copy_of(mine);
      (type == ncclBfloat16  ? add_up<unet::BFloat16, float>
       : type == ncclFloat32 ? add_up<float>
       : type == ncclFloat64 ? add_up<double>
                             : add_up<int64_t>)(parts, result);
    });
    submit(m, call);
    m.counters.all_reduces.push_back({mine.bytes, m.counters.launches, comm});
  });
}

ncclResult_t ncclBroadcast(const void* from, void* to, size_t count, ncclDataType_t type, int root,
                           ncclComm_t comm, cudaStream_t stream) {
  return guarded_nccl([&](Machine& m) {
    Call call{comm, stream};
    const Access result = call.touch(m, to, count * element_bytes(type), true);
    const auto source =
        comm->rank == root ? std::optional(call.touch(m, from, result.bytes, false)) : std::nullopt;
    call.with_all(fmt::format("a broadcast of {} bytes from rank {}", result.bytes, root), source,
                  result.bytes, root);
    call.finishers.emplace_back([=](std::map<int, std::string>& parts) {
      std::memmove(writable(result),
                   source ? static_cast<const void*>(source->begin) : parts[root].data(),
                   result.bytes);
    });
    submit(m, call);
  });
}

ncclResult_t ncclAllGather(const void* from, void* to, size_t count, ncclDataType_t type,
                           ncclComm_t comm, cudaStream_t stream) {
  return guarded_nccl([&](Machine& m) {
    Call call{comm, stream};
    const Access mine = call.touch(m, from, count * element_bytes(type), false);
    const Access result = call.touch(m, to, mine.bytes * comm->peers.size(), true);
    call.with_all(fmt::format("an all-gather of {} bytes", mine.bytes), mine, mine.bytes);
    call.finishers.emplace_back([=](std::map<int, std::string>& parts) {
      parts[comm->rank] = copy_of(mine);
      for (const auto& [rank, bytes] : parts)
        std::memcpy(writable(result) + rank * mine.bytes, bytes.data(), mine.bytes);
    });
    submit(m, call);
  });
}

ncclResult_t ncclGroupStart() {
  group.emplace();
  return ncclSuccess;
}

ncclResult_t ncclSend(const void* from, size_t count, ncclDataType_t type, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
  return guarded_nccl([&](Machine& m) {
    connect_lazily(m, *comm, peer);
    Call& call = open_group(comm, stream);
    Leg& leg = call.legs[peer];
    leg.sends.push_back(call.touch(m, from, count * element_bytes(type), false));
    leg.says += fmt::format("[a send of {} bytes]", leg.sends.back().bytes);
  });
}

ncclResult_t ncclRecv(void* to, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  return guarded_nccl([&](Machine& m) {
    connect_lazily(m, *comm, peer);
    Call& call = open_group(comm, stream);
    const Access result = call.touch(m, to, count * element_bytes(type), true);
    Leg& leg = call.legs[peer];
    leg.expects += fmt::format("[a send of {} bytes]", result.bytes);
    call.finishers.emplace_back(
        [=, offset = leg.incoming_bytes](std::map<int, std::string>& parts) {
          std::memcpy(writable(result), parts[peer].data() + offset, result.bytes);
        });
    leg.incoming_bytes += result.bytes;
  });
}

ncclResult_t ncclGroupEnd() {
  const Call call = std::exchange(group, std::nullopt).value();
  return call.comm == nullptr ? ncclSuccess : guarded_nccl([&](Machine& m) { submit(m, call); });
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
