#pragma once

#include <string_view>

#include "core/immovable.h"

namespace unet {

class Device;
class Stream;

/// Names the work that is queued in its scope: for the device's Profiler, if one is recording, and
/// on a GPU as an NVTX range. Spans nest.
class Span : Immovable {
 public:
  Span(Stream& stream, std::string_view name, std::string_view suffix = {});
  ~Span();

 private:
  Device& device_;
};

}  // namespace unet
