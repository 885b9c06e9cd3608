#pragma once

#include <cstdint>

#include "core/immovable.h"
#include "core/view.h"

namespace unet {

class Device;

/// A point in a stream's work, which other streams and the host can wait for.
class Event : Immovable {
 public:
  explicit Event(Device& device);
  ~Event();

  /// Blocks the host until the work before the last record is done; at once if there was none.
  void synchronize();

 private:
  friend class Stream;

  Device& device_;
  void* handle_;
};

/// An ordered queue of work on one device. On a GPU every call returns before its work is done, so
/// host memory given to a copy must be left alone until the host has waited for that copy.
class Stream : Immovable {
 public:
  explicit Stream(Device& device);
  /// One that somebody else owns.
  Stream(Device& device, void* native) : device_(device), handle_(native), owned_(false) {}
  ~Stream();

  Device& device() const { return device_; }

  /// The back end's own handle. Also directs this thread's library calls to the stream's device.
  void* native() const;

  void upload(const void* from, View to);
  void download(ConstView from, void* to);
  void copy(ConstView from, View to);
  void fill(View to, uint8_t byte);
  void zero(View to) { fill(to, 0); }

  void record(Event& event);
  void wait(const Event& event);
  void synchronize();

  /// Whether its work goes into a Graph, in which case the host cannot wait for it.
  bool captures() const { return captures_; }

 private:
  friend class Graph;

  Device& device_;
  void* handle_;
  bool owned_ = true;
  bool captures_ = false;
};

}  // namespace unet
