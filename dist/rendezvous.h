#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "dist/launcher.h"
#include "dist/socket.h"

namespace unet::dist {

/// A connection between rank 0 and another rank.
struct Peer {
  int rank = 0;
  Socket socket;
  pid_t process = 0;   ///< If it is on this machine.
  bool child = false;  ///< This process started it.
};

struct Meeting {
  Placement placement;
  std::vector<Peer> peers;  ///< On rank 0, all the others in order. On those, rank 0.
};

/// Makes this process rank 0 of `size`, and starts this program again for each of the others.
/// They inherit their connections, so nothing listens.
Meeting start_ranks(int size, const std::vector<std::string>& arguments);

/// Connects ranks that somebody else has started: by a local socket if all are on one machine, and
/// otherwise by TCP, at `own_port` if that is not 0. Throws Error if they do not all come in time.
Meeting meet(const Placement& placement, int own_port, double timeout_seconds);

}  // namespace unet::dist
