#pragma once

#include <functional>
#include <string>

#include "dist/process_group.h"
#include "tests/support/target.h"

namespace unet::test {

/// Runs `body` as rank 0, and the calling test again in a new process for each other rank. A
/// failure on any rank fails the test. It skips the test if there are too few GPUs. Call it once a
/// test.
void on_ranks(int count, const Target& target, const std::function<void(Context&)>& body,
              bool sync_batch_norm = false);

/// The same with no devices.
void on_group(int count, const std::function<void(dist::ProcessGroup&)>& body);

/// Such as "cpu,cpu" or "0,1"; empty if there are too few GPUs.
std::string device_list(const Target& target, int count);

}  // namespace unet::test
