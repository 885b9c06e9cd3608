#pragma once

#include <cstddef>

#include "core/immovable.h"

namespace unet::data {

/// Takes an image a row at a time, from the top. Its file appears, whole, with the last.
class RowWriter : Immovable {
 public:
  virtual ~RowWriter() = default;
  virtual void write_row(const std::byte* row) = 0;
};

}  // namespace unet::data
