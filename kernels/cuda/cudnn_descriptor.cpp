#include "kernels/cuda/cudnn_descriptor.h"

#include <array>

#include "core/error.h"
#include "core/format.h"

namespace unet::kernels::cuda {

void check_cudnn(cudnnStatus_t status, const char* call) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  std::array<char, 512> detail{};
  cudnnGetLastErrorString(detail.data(), detail.size());
  throw Error("{} failed: {} {}", call, cudnnGetErrorString(status), printable(detail.data()));
}

Descriptor::Descriptor(cudnnBackendDescriptorType_t type) : state_(std::make_shared<State>()) {
  check_cudnn(cudnnBackendCreateDescriptor(type, &state_->raw), "cudnnBackendCreateDescriptor");
}

Descriptor& Descriptor::set(Attribute name, cudnnBackendAttributeType_t type, int64_t count,
                            const void* values) {
  check_cudnn(cudnnBackendSetAttribute(raw(), name, type, count, values),
              "cudnnBackendSetAttribute");
  return *this;
}

Descriptor& Descriptor::link(Attribute name, const std::vector<Descriptor>& others) {
  std::vector<cudnnBackendDescriptor_t> handles;
  handles.reserve(others.size());
  for (const Descriptor& other : others) handles.push_back(state_->needs.emplace_back(other).raw());
  return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, std::ssize(handles),
             static_cast<const void*>(handles.data()));
}

Descriptor& Descriptor::finalize() {
  check_cudnn(cudnnBackendFinalize(raw()), "cudnnBackendFinalize");
  return *this;
}

std::vector<Descriptor> Descriptor::children(Attribute name,
                                             cudnnBackendDescriptorType_t type) const {
  int64_t max = 0;
  check_cudnn(
      cudnnBackendGetAttribute(raw(), name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, &max, nullptr),
      "cudnnBackendGetAttribute");
  return max == 0 ? std::vector<Descriptor>() : fetch(name, type, max);
}

Descriptor Descriptor::child(Attribute name, cudnnBackendDescriptorType_t type) const {
  return fetch(name, type, 1).at(0);
}

std::vector<Descriptor> Descriptor::fetch(Attribute name, cudnnBackendDescriptorType_t type,
                                          int64_t max) const {
  std::vector<Descriptor> found;
  std::vector<cudnnBackendDescriptor_t> handles;
  for (int64_t i = 0; i < max; ++i) {
    handles.push_back(found.emplace_back(type).raw());
    found.back().state_->needs.push_back(*this);
  }
  int64_t count = 0;  // Often fewer than cuDNN said it might give.
  check_cudnn(cudnnBackendGetAttribute(raw(), name, CUDNN_TYPE_BACKEND_DESCRIPTOR, max, &count,
                                       handles.data()),
              "cudnnBackendGetAttribute");
  found.erase(found.begin() + count, found.end());
  return found;
}

}  // namespace unet::kernels::cuda
