#pragma once

namespace unet {

/// A base for objects that others point to, and that therefore stay where they were made.
class Immovable {
 public:
  Immovable(const Immovable&) = delete;
  Immovable& operator=(const Immovable&) = delete;

 protected:
  Immovable() = default;
  ~Immovable() = default;
};

}  // namespace unet
