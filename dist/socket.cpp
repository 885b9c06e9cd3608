#include "dist/socket.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <memory>
#include <system_error>
#include <thread>

#include "core/error.h"

namespace unet::dist {
namespace {

constexpr auto kRetryPause = std::chrono::milliseconds(50);

std::string last_error() { return std::generic_category().message(errno); }

struct Address {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;

  sockaddr* generic() { return reinterpret_cast<sockaddr*>(&storage); }

  static Address local(const std::string& name) {
    Address address;
    auto& local = reinterpret_cast<sockaddr_un&>(address.storage);
    local.sun_family = AF_UNIX;
    // A leading zero puts it in Linux's abstract namespace.
    address.size = offsetof(sockaddr_un, sun_path) + 1 +
                   name.copy(local.sun_path + 1, sizeof local.sun_path - 1);
    return address;
  }

  static Address of(int descriptor) {
    Address address;
    getsockname(descriptor, address.generic(), &address.size);
    return address;
  }

  std::pair<std::string, std::string> host_and_port() {
    std::array<char, NI_MAXHOST> host{};
    std::array<char, NI_MAXSERV> port{};
    getnameinfo(generic(), size, host.data(), host.size(), port.data(), port.size(),
                NI_NUMERICHOST | NI_NUMERICSERV);
    return {host.data(), port.data()};
  }
};

Socket open_socket(int family) { return Socket(socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0)); }

void set_option(const Socket& socket, int level, int name, int value) {
  setsockopt(socket.descriptor(), level, name, &value, sizeof value);
}

bool try_listen(const Socket& socket, Address address) {
  return bind(socket.descriptor(), address.generic(), address.size) == 0 &&
         listen(socket.descriptor(), SOMAXCONN) == 0;
}

}  // namespace

Socket::Socket(int descriptor) : descriptor_(descriptor) {
  if (descriptor < 0) return;
  fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  fcntl(descriptor, F_SETFL, O_NONBLOCK);
  set_option(*this, IPPROTO_TCP, TCP_NODELAY, 1);  // A local socket declines, harmlessly.
}

Socket& Socket::operator=(Socket&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

Socket::~Socket() {
  if (descriptor_ >= 0) close(descriptor_);
}

Socket Socket::listen_local(const std::string& name) {
  Socket socket = open_socket(AF_UNIX);
  if (!try_listen(socket, Address::local(name))) {
    throw Error("cannot listen on the local socket {}: {}", name, last_error());
  }
  return socket;
}

Socket Socket::listen_tcp(int port) {
  Address address;
  Socket socket = open_socket(AF_INET6);
  if (socket.descriptor_ >= 0) {
    set_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    reinterpret_cast<sockaddr_in6&>(address.storage) = {.sin6_family = AF_INET6,
                                                        .sin6_port = htons(port)};
  } else {
    socket = open_socket(AF_INET);
    reinterpret_cast<sockaddr_in&>(address.storage) = {.sin_family = AF_INET,
                                                       .sin_port = htons(port)};
  }
  set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  if (!try_listen(socket, address)) {
    throw Error("cannot listen on port {}: {}; --port picks another", port, last_error());
  }
  return socket;
}

Socket Socket::connect_local(const std::string& name, Deadline deadline) {
  for (Address address = Address::local(name); Clock::now() < deadline;
       std::this_thread::sleep_for(kRetryPause)) {
    Socket socket = open_socket(AF_UNIX);
    if (connect(socket.descriptor_, address.generic(), address.size) == 0) return socket;
  }
  throw Error("nobody listens on the local socket {}", name);
}

Socket Socket::connect_tcp(const std::string& host, int port, Deadline deadline) {
  std::string cause = "no answer";
  for (; Clock::now() < deadline; std::this_thread::sleep_for(kRetryPause)) {
    const addrinfo wanted{.ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    if (const int status =
            getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &found)) {
      cause = gai_strerror(status);
      continue;
    }
    const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> list(found, freeaddrinfo);
    for (; found != nullptr; found = found->ai_next) {
      Socket socket = open_socket(found->ai_family);
      int error = connect(socket.descriptor_, found->ai_addr, found->ai_addrlen) == 0 ? 0 : errno;
      // One silent address must not use up the time of the others.
      if (error == EINPROGRESS && socket.await(POLLOUT, std::min(deadline, after(5)))) {
        socklen_t size = sizeof error;
        getsockopt(socket.descriptor_, SOL_SOCKET, SO_ERROR, &error, &size);
      }
      if (error == 0) return socket;
      if (error != EINPROGRESS) cause = std::generic_category().message(error);
    }
  }
  throw Error("cannot reach {} at port {}: {}", host, port, cause);
}

bool Socket::await(short events, Deadline deadline) const {
  for (pollfd watched{descriptor_, events}; Clock::now() < deadline;) {
    if (poll(&watched, 1, 100) > 0) return true;
  }
  return false;
}

std::optional<Socket> Socket::accept(Deadline deadline) const {
  while (await(POLLIN, deadline)) {
    if (const int client = accept4(descriptor_, nullptr, nullptr, SOCK_CLOEXEC); client >= 0)
      return Socket(client);
  }
  return std::nullopt;
}

bool Socket::send_some(std::string_view& bytes) const {
  const ssize_t count = ::send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (count < 0) return errno == EAGAIN || errno == EINTR;
  bytes.remove_prefix(count);
  return true;
}

bool Socket::receive_some(std::string& bytes, size_t max) const {
  std::array<char, 65536> buffer;
  const ssize_t count = recv(descriptor_, buffer.data(), std::min(max, buffer.size()), 0);
  if (count < 0) return errno == EAGAIN || errno == EINTR;
  bytes.append(buffer.data(), count);
  return count > 0;
}

void Socket::send(std::string_view bytes, Deadline deadline) const {
  while (!bytes.empty()) {
    if (!await(POLLOUT, deadline)) throw Error("the other end does not read");
    if (!send_some(bytes)) throw Error("the connection was closed");
  }
}

std::string Socket::receive(size_t count, Deadline deadline) const {
  std::string bytes;
  while (bytes.size() < count) {
    if (!await(POLLIN, deadline)) throw Error("the other end does not answer");
    if (!receive_some(bytes, count - bytes.size())) throw Error("the connection was closed");
  }
  return bytes;
}

int Socket::port() const { return std::stoi(Address::of(descriptor_).host_and_port().second); }

std::string Socket::address() const {
  Address address = Address::of(descriptor_);
  if (address.storage.ss_family == AF_UNIX) return "127.0.0.1";
  const std::string host = address.host_and_port().first;
  constexpr std::string_view kMappedIpv4 = "::ffff:";
  return host.substr(host.starts_with(kMappedIpv4) ? kMappedIpv4.size() : 0);
}

pid_t Socket::peer_process() const {
  ucred peer{};
  socklen_t size = sizeof peer;
  const bool known = getsockopt(descriptor_, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0;
  return known && peer.uid == geteuid() ? peer.pid : 0;
}

}  // namespace unet::dist
