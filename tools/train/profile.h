#pragma once

#include <string>
#include <vector>

#include "core/profiler.h"

namespace unet::tools {

// The spans with no parent are steps.

/// A row for each name, the costliest first, with a step's mean time in it but not in its children.
std::vector<std::string> profile_table(const std::vector<TimedSpan>& spans);

/// In the Trace Event Format, which Perfetto and Chromium open.
std::string trace_json(const std::vector<TimedSpan>& spans);

}  // namespace unet::tools
