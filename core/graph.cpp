#include "core/graph.h"

#include <utility>

#include "core/error.h"

namespace unet {

Graph::Graph(Device& device, const std::function<void()>& work)
    : device_(device),
      in_use_(device.allocator().in_use()),
      reserved_(device.allocator().reserved()) {
  if (!device.info().has_graphs) throw Error("{} cannot capture a graph", device.info().name);
  Stream& stream = device.stream();
  const Work before = device.work();
  device.driver().begin_capture(stream.handle_);
  stream.captures_ = true;
  try {
    work();
  } catch (...) {
    stream.captures_ = false;
    device.driver().abandon_capture(stream.handle_);
    throw;
  }
  stream.captures_ = false;
  handle_ = device.driver().end_capture(stream.handle_);
  work_ = std::exchange(device.work(), before) - before;
}

Graph::~Graph() { device_.driver().destroy_graph(handle_); }

void Graph::launch() {
  const Allocator& arena = device_.allocator();
  if (arena.in_use() != in_use_ || arena.reserved() < reserved_)
    throw Error("a graph cannot be launched, since the arena has changed since its capture");
  device_.driver().launch_graph(device_.stream().handle_, handle_);
  device_.work() += work_;
}

}  // namespace unet
