#pragma once

namespace unet {

/// Why a run ended before its last epoch. Its checkpoint has been saved.
struct Interruption {
  int signal = 0;  ///< 0: the deadline.
};

}  // namespace unet
