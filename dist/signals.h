#pragma once

#include <csignal>
#include <string>

namespace unet::dist {

/// SIGINT, SIGTERM and SIGUSR1: those that ask a run to save and stop.
sigset_t stop_signals();

/// From now on they are only noted, but for a second Ctrl-C, which ends the process at once. A
/// closed pipe or a limit on file sizes becomes an error, not a signal.
void catch_stop_signals();

/// The first that has arrived, or 0.
int stop_signal();

/// Such as "SIGTERM".
std::string signal_name(int signal);

}  // namespace unet::dist
