// The functions of NCCL that are used, in place of a link to it. The first call loads it.

#include <nccl.h>

#include "core/nvidia_library.h"

// NOLINTBEGIN(readability-identifier-naming): the parameters are named as in NVIDIA's header.

ncclResult_t ncclGetVersion(int* version) { UNET_FORWARD(nccl, ncclGetVersion, version); }

const char* ncclGetErrorString(ncclResult_t result) {
  UNET_FORWARD(nccl, ncclGetErrorString, result);
}

const char* ncclGetLastError(ncclComm_t comm) { UNET_FORWARD(nccl, ncclGetLastError, comm); }

ncclResult_t ncclGetUniqueId(ncclUniqueId* uniqueId) {
  UNET_FORWARD(nccl, ncclGetUniqueId, uniqueId);
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* comm, int nranks, ncclUniqueId commId, int rank,
                                    ncclConfig_t* config) {
  UNET_FORWARD(nccl, ncclCommInitRankConfig, comm, nranks, commId, rank, config);
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* asyncError) {
  UNET_FORWARD(nccl, ncclCommGetAsyncError, comm, asyncError);
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) { UNET_FORWARD(nccl, ncclCommFinalize, comm); }

ncclResult_t ncclCommDestroy(ncclComm_t comm) { UNET_FORWARD(nccl, ncclCommDestroy, comm); }

ncclResult_t ncclAllReduce(const void* sendbuff, void* recvbuff, size_t count,
                           ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                           cudaStream_t stream) {
  UNET_FORWARD(nccl, ncclAllReduce, sendbuff, recvbuff, count, datatype, op, comm, stream);
}

ncclResult_t ncclAllGather(const void* sendbuff, void* recvbuff, size_t sendcount,
                           ncclDataType_t datatype, ncclComm_t comm, cudaStream_t stream) {
  UNET_FORWARD(nccl, ncclAllGather, sendbuff, recvbuff, sendcount, datatype, comm, stream);
}

ncclResult_t ncclBroadcast(const void* sendbuff, void* recvbuff, size_t count,
                           ncclDataType_t datatype, int root, ncclComm_t comm,
                           cudaStream_t stream) {
  UNET_FORWARD(nccl, ncclBroadcast, sendbuff, recvbuff, count, datatype, root, comm, stream);
}

ncclResult_t ncclGroupStart() { UNET_FORWARD(nccl, ncclGroupStart, ); }

ncclResult_t ncclGroupEnd() { UNET_FORWARD(nccl, ncclGroupEnd, ); }

ncclResult_t ncclSend(const void* sendbuff, size_t count, ncclDataType_t datatype, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
  UNET_FORWARD(nccl, ncclSend, sendbuff, count, datatype, peer, comm, stream);
}

ncclResult_t ncclRecv(void* recvbuff, size_t count, ncclDataType_t datatype, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
  UNET_FORWARD(nccl, ncclRecv, recvbuff, count, datatype, peer, comm, stream);
}

// NOLINTEND(readability-identifier-naming)
