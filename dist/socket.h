#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace unet::dist {

using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;

inline Deadline after(double seconds) {
  return Clock::now() +
         std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
}

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// An owned, non-blocking stream socket. Calls that wait take a deadline; failures are Errors.
class Socket {
 public:
  Socket() = default;
  /// Takes the descriptor over.
  explicit Socket(int descriptor);
  Socket(Socket&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  Socket& operator=(Socket&& other) noexcept;
  ~Socket();

  /// A local socket has a name that only this machine sees, and no file.
  static Socket listen_local(const std::string& name);
  /// On every interface. Port 0 picks a free one.
  static Socket listen_tcp(int port);

  /// These try again until somebody listens.
  static Socket connect_local(const std::string& name, Deadline deadline);
  static Socket connect_tcp(const std::string& host, int port, Deadline deadline);

  /// Nothing if the deadline passes.
  std::optional<Socket> accept(Deadline deadline) const;

  void send(std::string_view bytes, Deadline deadline) const;
  std::string receive(size_t count, Deadline deadline) const;

  /// As much as can be done without waiting. False if the other end has gone.
  bool send_some(std::string_view& bytes) const;
  bool receive_some(std::string& bytes, size_t max) const;

  int descriptor() const { return descriptor_; }
  int port() const;
  /// This end's IP address; 127.0.0.1 for a local socket.
  std::string address() const;
  /// The process at the other end of a local socket, if it is this user's; otherwise 0.
  pid_t peer_process() const;

 private:
  bool await(short events, Deadline deadline) const;

  int descriptor_ = -1;
};

/// Numbers travel as little-endian bytes.
template <class Number>
std::string encode(Number value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <class Number>
Number decode(std::string_view bytes) {
  Number value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

/// A length, and then the text.
inline std::string counted(std::string_view text) {
  return encode<uint64_t>(text.size()).append(text);
}

}  // namespace unet::dist
