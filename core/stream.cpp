#include "core/stream.h"

#include "core/device.h"
#include "core/error.h"

namespace unet {

Event::Event(Device& device) : device_(device), handle_(device.driver().create_event()) {}
Event::~Event() { device_.driver().destroy_event(handle_); }
void Event::synchronize() { device_.driver().synchronize_event(handle_); }

Stream::Stream(Device& device) : device_(device), handle_(device.driver().create_stream()) {}
Stream::~Stream() {
  if (owned_) device_.driver().destroy_stream(handle_);
}

void* Stream::native() const {
  device_.driver().activate();
  return handle_;
}

void Stream::upload(const void* from, View to) {
  if (to.bytes() == 0) return;
  device_.driver().copy(handle_, to.data, from, to.bytes(), CopyKind::kToDevice);
}

void Stream::download(ConstView from, void* to) {
  if (from.bytes() == 0) return;
  device_.driver().copy(handle_, to, from.data, from.bytes(), CopyKind::kToHost);
}

void Stream::copy(ConstView from, View to) {
  if (from.bytes() != to.bytes()) {
    throw Error("copy: {} bytes do not fill {} bytes", from.bytes(), to.bytes());
  }
  if (to.bytes() == 0) return;
  device_.work() += {.kernel_bytes = 2 * to.bytes(), .launches = 1};
  device_.driver().copy(handle_, to.data, from.data, to.bytes(), CopyKind::kOnDevice);
}

void Stream::fill(View to, uint8_t byte) {
  if (to.bytes() == 0) return;
  device_.work() += {.kernel_bytes = to.bytes(), .launches = 1};
  device_.driver().fill(handle_, to.data, byte, to.bytes());
}

void Stream::record(Event& event) { device_.driver().record(handle_, event.handle_); }
void Stream::wait(const Event& event) { device_.driver().wait(handle_, event.handle_); }
void Stream::synchronize() { device_.driver().synchronize_stream(handle_); }

}  // namespace unet
