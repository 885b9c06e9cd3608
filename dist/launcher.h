#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/environment.h"

namespace unet::dist {

/// A process's place among the ranks that somebody has started.
struct Placement {
  int rank = 0;
  int size = 1;
  int local_rank = 0;  ///< Among those on its machine.
  bool one_machine = true;
  std::string launcher;

  std::string job;   ///< The same on every rank, and different for launches that overlap.
  std::string host;  ///< Rank 0's, if it is known.
  int port = 0;
  bool port_is_torchruns =
      false;                  ///< Its store listens there, and can tell the ranks our own port.
  int inherited_socket = -1;  ///< To rank 0, in a rank that it has started itself.
};

using Environment = std::function<std::optional<std::string>(const char*)>;

/// Reads what libunet itself, torchrun or accelerate, Open MPI, srun or MPICH has left in the
/// environment: in that order, since they nest. Nothing if there is only this one process.
std::optional<Placement> detect_placement(const Environment& variable = environment);

/// The first of a Slurm list such as "n[001,007-015],m2".
std::string first_host(const std::string& list);

}  // namespace unet::dist
