#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "dist/rendezvous.h"

namespace unet::dist {

struct Message {
  enum Kind : uint8_t {
    kPulse,  ///< number: collectives begun, or −1 if its watchdog is paused; text: the last one's
             ///< name.
    kValue,  ///< text: a counted key, and its value. Rank 0 passes it on to all.
    kFailure,  ///< To rank 0. number: an exit status; text: the cause.
    kAbort,    ///< The run has failed, and that has been said. number: the exit status.
    kGoodbye,  ///< The sender is done, and may now close the connection.
  };

  Kind kind;
  int64_t number = 0;
  std::string text;
};

/// Messages to and from one peer. No call waits, so a stopped peer cannot hold this side up.
class Link {
 public:
  explicit Link(Peer peer) : peer_(std::move(peer)) {}

  const Peer& peer() const { return peer_; }
  bool open() const { return open_; }
  bool has_unsent() const { return open_ && sent_ < outbox_.size(); }

  void post(const Message& message);
  /// Sends and receives what it can, and returns the messages that have become whole.
  std::vector<Message> pump();

  /// Since the last byte arrived, counted by whoever watches.
  double silent_seconds = 0;
  bool said_goodbye = false;

 private:
  void flush();

  Peer peer_;
  bool open_ = true;
  std::string inbox_;
  std::string outbox_;
  size_t sent_ = 0;
};

}  // namespace unet::dist
