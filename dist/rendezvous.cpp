#include "dist/rendezvous.h"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <system_error>
#include <thread>

#include "core/error.h"
#include "dist/signals.h"

namespace unet::dist {
namespace {

/// Changes whenever ranks of two versions could misunderstand each other.
constexpr std::string_view kGreeting = "libunet/1";

std::vector<char*> pointers(std::vector<std::string>& words) {
  std::vector<char*> list;
  list.reserve(words.size() + 1);
  for (std::string& word : words) list.push_back(word.data());
  list.push_back(nullptr);
  return list;
}

Peer spawn(int rank, int size, std::vector<std::string> arguments) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    throw std::system_error(errno, std::generic_category(), "socketpair");
  }
  Peer peer{.rank = rank, .socket = Socket(ends[0]), .child = true};
  const Socket theirs(ends[1]);

  std::vector<std::string> variables{fmt::format("UNET_RANK={}", rank),
                                     fmt::format("UNET_RANKS={}", size),
                                     fmt::format("UNET_RANK_SOCKET={}", ends[1])};
  for (char** variable = environ; *variable != nullptr; ++variable)
    variables.emplace_back(*variable);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], ends[1]);  // Keeps it open across the exec.
  // A signal to the whole group waits until the child is ready for it.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  const sigset_t held = stop_signals();
  posix_spawnattr_setsigmask(&attributes, &held);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  // By its own name, which is the one that ps and pkill will know it by.
  const std::string program = std::filesystem::read_symlink("/proc/self/exe");
  const int error = posix_spawn(&peer.process, program.c_str(), &actions, &attributes,
                                pointers(arguments).data(), pointers(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0)
    throw Error("cannot start rank {}: {}", rank, std::generic_category().message(error));
  return peer;
}

/// The little of PyTorch's TCPStore protocol that it takes to pass on one number.
class TorchStore {
 public:
  TorchStore(const Placement& placement, Deadline deadline)
      : socket_(Socket::connect_tcp(placement.host, placement.port, deadline)),
        key_(counted("libunet/port/" + placement.job)),
        deadline_(deadline) {
    socket_.send(encode(kValidate) + encode<uint32_t>(0x3C85F7CE), deadline_);
  }

  void put(int port) const {
    socket_.send(encode(kSet) + key_ + counted(encode<int32_t>(port)), deadline_);
    get();  // Or closing the connection could drop the request.
  }

  int get() const {
    socket_.send(encode(kWait) + encode<uint64_t>(1) + key_, deadline_);
    socket_.receive(1, deadline_);
    socket_.send(encode(kGet) + key_, deadline_);
    return decode<int32_t>(
        socket_.receive(sizeof(uint64_t) + sizeof(int32_t), deadline_).substr(sizeof(uint64_t)));
  }

 private:
  enum Query : uint8_t { kValidate = 0, kSet = 1, kGet = 3, kWait = 6 };

  Socket socket_;
  std::string key_;
  Deadline deadline_;
};

std::string local_name(const Placement& placement) {
  return fmt::format("libunet-{}-{}-{}", geteuid(), placement.launcher, placement.job);
}

std::string hello(int rank, int size) {
  return std::string(kGreeting) + encode<int32_t>(size) + encode<int32_t>(rank);
}

/// The rank that has called, or 0 if it is not one of ours.
int identify(const Socket& caller, const Placement& placement) {
  if (placement.one_machine && caller.peer_process() == 0) return 0;
  try {
    const std::string said = caller.receive(hello(0, 0).size(), after(5));
    const auto rank = decode<int32_t>(said.substr(said.size() - sizeof(int32_t)));
    return said == hello(rank, placement.size) && rank > 0 && rank < placement.size ? rank : 0;
  } catch (const Error&) {
    return 0;
  }
}

std::vector<Peer> receive_ranks(const Placement& placement, Deadline deadline) {
  const bool via_store = !placement.one_machine && placement.port_is_torchruns;
  const Socket door = placement.one_machine ? Socket::listen_local(local_name(placement))
                                            : Socket::listen_tcp(via_store ? 0 : placement.port);
  if (via_store) TorchStore(placement, deadline).put(door.port());

  std::vector<Peer> peers(placement.size - 1);
  while (true) {
    const auto missing = std::ranges::find(peers, 0, &Peer::rank);
    if (missing == peers.end()) return peers;
    std::optional<Socket> caller = door.accept(deadline);
    if (!caller)
      throw Error("rank {} of {} has not called", missing - peers.begin() + 1, placement.size);
    const int rank = identify(*caller, placement);
    if (rank == 0) continue;
    if (peers[rank - 1].rank != 0) throw Error("two processes call themselves rank {}", rank);
    const pid_t process = caller->peer_process();
    peers[rank - 1] = {rank, std::move(*caller), process};
  }
}

Socket greet(Socket socket, const Placement& placement, Deadline deadline) {
  socket.send(hello(placement.rank, placement.size), deadline);
  // It answers once all have come. Until then, its silence is no sign of a hang.
  if (socket.receive(kGreeting.size(), deadline) != kGreeting) throw Error("that is not rank 0");
  return socket;
}

Socket call_rank_0(const Placement& placement, Deadline deadline) {
  if (placement.one_machine) {
    Socket socket = Socket::connect_local(local_name(placement), deadline);
    if (socket.peer_process() == 0)
      throw Error("another user listens on {}", local_name(placement));
    return greet(std::move(socket), placement, deadline);
  }
  if (!placement.port_is_torchruns)
    return greet(Socket::connect_tcp(placement.host, placement.port, deadline), placement,
                 deadline);

  // After a restart, the store has the last rank 0's port until the new one has come.
  const TorchStore store(placement, deadline);
  while (true) {
    const int port = store.get();
    try {
      return greet(Socket::connect_tcp(placement.host, port, std::min(deadline, after(2))),
                   placement, deadline);
    } catch (const Error&) {
      if (after(0.2) > deadline) throw;
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
  }
}

}  // namespace

Meeting start_ranks(int size, const std::vector<std::string>& arguments) {
  Meeting meeting{{.size = size, .launcher = "libunet"}};
  for (int rank = 1; rank < size; ++rank) meeting.peers.push_back(spawn(rank, size, arguments));
  return meeting;
}

Meeting meet(const Placement& placement, int own_port, double timeout_seconds) {
  Meeting meeting{placement};
  Placement& p = meeting.placement;
  if (own_port != 0) {
    p.port = own_port;
    p.port_is_torchruns = false;
  }
  if (!p.one_machine && p.host.empty()) {
    throw InputError("the ranks are on several machines, so MASTER_ADDR must name rank 0's");
  }

  const Deadline deadline = after(timeout_seconds);
  try {
    if (p.rank == 0) {
      meeting.peers = receive_ranks(p, deadline);
      for (const Peer& peer : meeting.peers) peer.socket.send(kGreeting, deadline);
      return meeting;
    }
    Socket socket = p.inherited_socket < 0 ? call_rank_0(p, deadline) : Socket(p.inherited_socket);
    const pid_t process = socket.peer_process();
    meeting.peers.push_back({0, std::move(socket), process});
    return meeting;
  } catch (const Error& error) {
    throw Error("rank {}: the ranks did not meet (--timeout is {:g} s): {}", p.rank,
                timeout_seconds, error.what());
  }
}

}  // namespace unet::dist
