#pragma once

#include <cudnn_graph.h>

#include <cstdint>
#include <memory>
#include <type_traits>
#include <vector>

namespace unet::kernels::cuda {

/// Throws Error, with cuDNN's own explanation, unless `status` is success.
void check_cudnn(cudnnStatus_t status, const char* call);

/// The tag by which cuDNN's untyped attribute calls know a C++ type.
template <class T>
constexpr cudnnBackendAttributeType_t attribute_type() {
  if constexpr (std::is_same_v<T, int64_t>)
    return CUDNN_TYPE_INT64;
  else if constexpr (std::is_same_v<T, bool>)
    return CUDNN_TYPE_BOOLEAN;
  else if constexpr (std::is_same_v<T, cudnnPointwiseMode_t>)
    return CUDNN_TYPE_POINTWISE_MODE;
  else if constexpr (std::is_same_v<T, float>)
    return CUDNN_TYPE_FLOAT;
  else if constexpr (std::is_same_v<T, double>)
    return CUDNN_TYPE_DOUBLE;
  else if constexpr (std::is_same_v<T, cudnnNanPropagation_t>)
    return CUDNN_TYPE_NAN_PROPOGATION;
  else if constexpr (std::is_same_v<T, void*>)
    return CUDNN_TYPE_VOID_PTR;
  else if constexpr (std::is_same_v<T, cudnnHandle_t>)
    return CUDNN_TYPE_HANDLE;
  else if constexpr (std::is_same_v<T, cudnnDataType_t>)
    return CUDNN_TYPE_DATA_TYPE;
  else if constexpr (std::is_same_v<T, cudnnConvolutionMode_t>)
    return CUDNN_TYPE_CONVOLUTION_MODE;
  else if constexpr (std::is_same_v<T, cudnnBackendHeurMode_t>)
    return CUDNN_TYPE_HEUR_MODE;
  else if constexpr (std::is_same_v<T, cudnnBackendNumericalNote_t>)
    return CUDNN_TYPE_NUMERICAL_NOTE;
  else {
    static_assert(std::is_same_v<T, cudnnBackendBehaviorNote_t>);
    return CUDNN_TYPE_BEHAVIOR_NOTE;
  }
}

/// A shared handle to one descriptor of cuDNN's graph API. It keeps alive those that were set in
/// it.
class Descriptor {
 public:
  using Attribute = cudnnBackendAttributeName_t;

  explicit Descriptor(cudnnBackendDescriptorType_t type);

  cudnnBackendDescriptor_t raw() const { return state_->raw; }

  template <class T>
  Descriptor& set(Attribute name, const std::vector<T>& values) {
    return set(name, attribute_type<T>(), std::ssize(values),
               static_cast<const void*>(values.data()));
  }

  template <class T>
  requires std::is_scalar_v<T> Descriptor& set(Attribute name, T value) {
    return set(name, attribute_type<T>(), 1, static_cast<const void*>(&value));
  }

  Descriptor& link(Attribute name, const std::vector<Descriptor>& others);
  Descriptor& link(Attribute name, const Descriptor& other) {
    return link(name, std::vector{other});
  }

  bool try_finalize() const { return cudnnBackendFinalize(raw()) == CUDNN_STATUS_SUCCESS; }
  Descriptor& finalize();

  /// Up to `max` values of an attribute.
  template <class T>
  std::vector<T> get(Attribute name, int64_t max = 1) const {
    std::vector<T> values(max);
    int64_t count = 0;
    check_cudnn(
        cudnnBackendGetAttribute(raw(), name, attribute_type<T>(), max, &count, values.data()),
        "cudnnBackendGetAttribute");
    values.resize(count);
    return values;
  }

  /// The descriptors, of type `type`, that an attribute holds. They keep this one alive.
  std::vector<Descriptor> children(Attribute name, cudnnBackendDescriptorType_t type) const;
  Descriptor child(Attribute name, cudnnBackendDescriptorType_t type) const;

 private:
  struct State {
    cudnnBackendDescriptor_t raw = nullptr;
    std::vector<Descriptor> needs;
    ~State() { cudnnBackendDestroyDescriptor(raw); }
  };

  Descriptor& set(Attribute name, cudnnBackendAttributeType_t type, int64_t count,
                  const void* values);
  std::vector<Descriptor> fetch(Attribute name, cudnnBackendDescriptorType_t type,
                                int64_t max) const;

  std::shared_ptr<State> state_;
};

}  // namespace unet::kernels::cuda
