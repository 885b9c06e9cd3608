// The linker sends the project's descriptor calls here (--wrap). All go on to the real cuDNN, which
// judges them and picks engines; only the handle is swapped for a description of the card.

#include "tests/sim/descriptors.h"

#include <mutex>
#include <span>
#include <string>

#include "tests/sim/machine.h"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {
decltype(cudnnBackendCreateDescriptor) __real_cudnnBackendCreateDescriptor;
decltype(cudnnBackendDestroyDescriptor) __real_cudnnBackendDestroyDescriptor;
decltype(cudnnBackendSetAttribute) __real_cudnnBackendSetAttribute;
decltype(cudnnBackendGetAttribute) __real_cudnnBackendGetAttribute;
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace unet::sim {
namespace {

std::map<cudnnBackendDescriptor_t, Noted> live;

size_t value_bytes(cudnnBackendAttributeType_t type) {
  switch (type) {
    case CUDNN_TYPE_CHAR:
    case CUDNN_TYPE_BOOLEAN: return 1;
    case CUDNN_TYPE_INT64:
    case CUDNN_TYPE_DOUBLE:
    case CUDNN_TYPE_HANDLE:
    case CUDNN_TYPE_VOID_PTR:
    case CUDNN_TYPE_BACKEND_DESCRIPTOR: return 8;
    default: return 4;  // Floats and enumerations.
  }
}

cudnnBackendDescriptor_t card_descriptor() {
  static std::map<const Card*, cudnnBackendDescriptor_t> made;
  cudnnBackendDescriptor_t& descriptor = made[machine().card];
  if (descriptor == nullptr) {
    const std::string json = machine().card->json();
    __real_cudnnBackendCreateDescriptor(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR, &descriptor);
    __real_cudnnBackendSetAttribute(descriptor, CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION,
                                    CUDNN_TYPE_CHAR, std::ssize(json), json.data());
    cudnnBackendFinalize(descriptor);
  }
  return descriptor;
}

}  // namespace

const Noted& noted(cudnnBackendDescriptor_t descriptor) {
  const auto found = live.find(descriptor);
  if (found == live.end()) throw Refusal(cudaErrorInvalidValue, "a descriptor has been destroyed");
  return found->second;
}

const Noted& Noted::linked(cudnnBackendAttributeName_t name) const {
  return noted(one<cudnnBackendDescriptor_t>(name));
}

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {

cudnnStatus_t __wrap_cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t type,
                                                  cudnnBackendDescriptor_t* descriptor) {
  const std::lock_guard lock(machine().mutex);
  const cudnnStatus_t status = __real_cudnnBackendCreateDescriptor(type, descriptor);
  if (status == CUDNN_STATUS_SUCCESS) live[*descriptor] = {type};
  return status;
}

cudnnStatus_t __wrap_cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor) {
  const std::lock_guard lock(machine().mutex);
  live.erase(descriptor);
  return __real_cudnnBackendDestroyDescriptor(descriptor);
}

cudnnStatus_t __wrap_cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor,
                                              cudnnBackendAttributeName_t name,
                                              cudnnBackendAttributeType_t type, int64_t count,
                                              const void* values) {
  const std::lock_guard lock(machine().mutex);
  const auto* const bytes = static_cast<const std::byte*>(values);
  live.at(descriptor).attributes[name].assign(bytes, bytes + count * value_bytes(type));
  if (type == CUDNN_TYPE_HANDLE) return CUDNN_STATUS_SUCCESS;

  if (name == CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH) {
    cudnnBackendDescriptor_t card = card_descriptor();
    const cudnnStatus_t status = __real_cudnnBackendSetAttribute(
        descriptor, CUDNN_ATTR_ENGINEHEUR_DEVICEPROP, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &card);
    if (status != CUDNN_STATUS_SUCCESS) return status;
  }
  return __real_cudnnBackendSetAttribute(descriptor, name, type, count, values);
}

cudnnStatus_t __wrap_cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor,
                                              cudnnBackendAttributeName_t name,
                                              cudnnBackendAttributeType_t type, int64_t max,
                                              int64_t* count, void* values) {
  const std::lock_guard lock(machine().mutex);
  if (type == CUDNN_TYPE_BACKEND_DESCRIPTOR && values != nullptr) {
    for (void* child : std::span(static_cast<cudnnBackendDescriptor_t*>(values), max)) {
      live.at(child).source = descriptor;
    }
  }
  return __real_cudnnBackendGetAttribute(descriptor, name, type, max, count, values);
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

}  // namespace unet::sim
