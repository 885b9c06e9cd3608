// The functions of cuDNN that are used, in place of a link to it. The first call loads it.

#include <cudnn_graph.h>

#include "core/nvidia_library.h"

// NOLINTBEGIN(readability-identifier-naming): the parameters are named as in NVIDIA's header.

size_t cudnnGetVersion() { UNET_FORWARD(cudnn, cudnnGetVersion, ); }

const char* cudnnGetErrorString(cudnnStatus_t status) {
  UNET_FORWARD(cudnn, cudnnGetErrorString, status);
}

void cudnnGetLastErrorString(char* message, size_t max_size) {
  UNET_FORWARD(cudnn, cudnnGetLastErrorString, message, max_size);
}

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) { UNET_FORWARD(cudnn, cudnnCreate, handle); }

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) { UNET_FORWARD(cudnn, cudnnDestroy, handle); }

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t streamId) {
  UNET_FORWARD(cudnn, cudnnSetStream, handle, streamId);
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t descriptorType,
                                           cudnnBackendDescriptor_t* descriptor) {
  UNET_FORWARD(cudnn, cudnnBackendCreateDescriptor, descriptorType, descriptor);
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor) {
  UNET_FORWARD(cudnn, cudnnBackendDestroyDescriptor, descriptor);
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t attributeName,
                                       cudnnBackendAttributeType_t attributeType,
                                       int64_t elementCount, const void* arrayOfElements) {
  UNET_FORWARD(cudnn, cudnnBackendSetAttribute, descriptor, attributeName, attributeType,
               elementCount, arrayOfElements);
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t const descriptor,
                                       cudnnBackendAttributeName_t attributeName,
                                       cudnnBackendAttributeType_t attributeType,
                                       int64_t requestedElementCount, int64_t* elementCount,
                                       void* arrayOfElements) {
  UNET_FORWARD(cudnn, cudnnBackendGetAttribute, descriptor, attributeName, attributeType,
               requestedElementCount, elementCount, arrayOfElements);
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor) {
  UNET_FORWARD(cudnn, cudnnBackendFinalize, descriptor);
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t executionPlan,
                                  cudnnBackendDescriptor_t variantPack) {
  UNET_FORWARD(cudnn, cudnnBackendExecute, handle, executionPlan, variantPack);
}

// NOLINTEND(readability-identifier-naming)
