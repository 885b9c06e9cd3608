// Stands in for the calls of cuDNN that need a GPU: the handle, and execution. What a plan does is
// read from its descriptors alone, never from what the project meant by them.

#include <cudnn_graph.h>
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <set>
#include <utility>

#include "tests/sim/convolution.h"
#include "tests/sim/descriptors.h"
#include "tests/sim/machine.h"

namespace unet::sim {
namespace {

using Name = cudnnBackendAttributeName_t;

struct Handle {
  int device;
  cudaStream_t stream = nullptr;
};

Handle& handle_of(cudnnHandle_t handle) { return *reinterpret_cast<Handle*>(handle); }

thread_local bool refused = false;

cudnnStatus_t guarded_cudnn(const std::function<void(Machine&)>& call) {
  refused = guarded(call) != cudaSuccess;
  if (refused) take_last_error();
  return refused ? CUDNN_STATUS_EXECUTION_FAILED : CUDNN_STATUS_SUCCESS;
}

void require(bool condition, const char* reason) {
  if (!condition) throw Refusal(cudaErrorInvalidValue, reason);
}

struct OperationNames {
  Convolution::Result result;
  std::array<Name, 3> tensors;
  Name convolution, alpha, beta;
};

OperationNames names_in(const Noted& operation) {
#define NAME(pass, part) CUDNN_ATTR_OPERATION_CONVOLUTION_##pass##_##part
#define NAMES(pass, x, w, y)                                                               \
  {NAME(pass, x), NAME(pass, w), NAME(pass, y)}, NAME(pass, CONV_DESC), NAME(pass, ALPHA), \
      NAME(pass, BETA)
  switch (operation.type) {
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR:
      return {Convolution::kY, NAMES(FORWARD, X, W, Y)};
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR:
      return {Convolution::kX, NAMES(BWD_DATA, DX, W, DY)};
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR:
      return {Convolution::kW, NAMES(BWD_FILTER, X, DW, DY)};
    default: throw Refusal(cudaErrorNotSupported, "only convolutions are simulated");
  }
#undef NAMES
#undef NAME
}

/// A value for each spatial axis. Images have none for the depth.
std::array<int64_t, 3> as_three(const std::vector<int64_t>& values, int64_t of_depth) {
  require(values.size() == 2 || values.size() == 3, "only images and volumes are simulated");
  return {values.size() == 3 ? values[0] : of_depth, values[values.size() - 2], values.back()};
}

ConvTensor bind(const Machine& m, int device, const Noted& tensor, const Noted& pack) {
  const auto dims = tensor.all<int64_t>(CUDNN_ATTR_TENSOR_DIMENSIONS);
  const auto type = tensor.one<cudnnDataType_t>(CUDNN_ATTR_TENSOR_DATA_TYPE);
  const DType half = type == CUDNN_DATA_HALF ? DType::kF16 : DType::kBF16;
  const auto [d, h, w] = as_three({dims.begin() + 2, dims.end()}, 1);
  const int64_t c = dims.at(1);
  ConvTensor bound{type == CUDNN_DATA_FLOAT ? DType::kF32 : half, dims.at(0), c, h, w, nullptr, d};
  std::vector<int64_t> packed{d * h * w * c, 1, h * w * c, w * c, c};
  if (dims.size() == 4) packed.erase(packed.begin() + 2);
  require(tensor.all<int64_t>(CUDNN_ATTR_TENSOR_STRIDES) == packed,
          "a tensor is not packed with its channels last");

  const auto uids = pack.all<int64_t>(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
  const auto uid = tensor.one<int64_t>(CUDNN_ATTR_TENSOR_UNIQUE_ID);
  require(std::ranges::count(uids, uid) == 1, "a tensor's UID is not in the variant pack once");
  void* const pointer = pack.all<void*>(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS)
                            .at(std::ranges::find(uids, uid) - uids.begin());
  require(
      std::bit_cast<int64_t>(pointer) % tensor.one<int64_t>(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT) == 0,
      "a tensor is misaligned for its descriptor");
  bound.data = m.memory.translate(device, pointer, bound.bytes());
  return bound;
}

struct Engine {
  int64_t index = 0;
  bool tensor_cores = false;
};

Engine engine_of(const Noted& plan) {
  cudnnBackendDescriptor_t engine = nullptr;
  int64_t count = 0;
  int64_t index = 0;
  std::array<cudnnBackendNumericalNote_t, CUDNN_NUMERICAL_NOTE_TYPE_COUNT> notes{};
  cudnnBackendCreateDescriptor(CUDNN_BACKEND_ENGINE_DESCRIPTOR, &engine);
  cudnnBackendGetAttribute(
      plan.one<cudnnBackendDescriptor_t>(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG),
      CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &count, &engine);
  cudnnBackendGetAttribute(engine, CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64, 1, &count,
                           &index);
  cudnnBackendGetAttribute(engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE,
                           notes.size(), &count, notes.data());
  cudnnBackendDestroyDescriptor(engine);
  return {index,
          std::count(notes.begin(), notes.begin() + count, CUDNN_NUMERICAL_NOTE_TENSOR_CORE) > 0};
}

int64_t uid_of(const Noted& tensor) { return tensor.one<int64_t>(CUDNN_ATTR_TENSOR_UNIQUE_ID); }

/// What a pointwise operation on `input` adds to it, or null for a ReLU.
const Noted* addend_of(const Noted& operation, const Noted& input) {
  require(operation.type == CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR &&
              uid_of(operation.linked(CUDNN_ATTR_OPERATION_POINTWISE_XDESC)) == uid_of(input),
          "only a chain of pointwise operations may follow a convolution");
  const Noted& arithmetic = operation.linked(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR);
  require(input.one<uint8_t>(CUDNN_ATTR_TENSOR_IS_VIRTUAL) != 0 &&
              input.one<cudnnDataType_t>(CUDNN_ATTR_TENSOR_DATA_TYPE) == CUDNN_DATA_FLOAT &&
              arithmetic.one<cudnnDataType_t>(CUDNN_ATTR_POINTWISE_MATH_PREC) == CUDNN_DATA_FLOAT,
          "values between the operations would be rounded");
  const auto mode = arithmetic.one<cudnnPointwiseMode_t>(CUDNN_ATTR_POINTWISE_MODE);
  require(mode == CUDNN_POINTWISE_ADD || mode == CUDNN_POINTWISE_RELU_FWD,
          "only sums and ReLU are simulated");
  return mode == CUDNN_POINTWISE_ADD ? &operation.linked(CUDNN_ATTR_OPERATION_POINTWISE_BDESC)
                                     : nullptr;
}

Convolution read_plan(const Machine& m, int device, const Noted& plan, const Noted& pack) {
  auto* const config = plan.one<cudnnBackendDescriptor_t>(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG);
  const Noted& graph = noted(noted(config).source).linked(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH);
  require(handle_of(graph.one<cudnnHandle_t>(CUDNN_ATTR_OPERATIONGRAPH_HANDLE)).device == device,
          "a plan was made for another GPU");
  const auto operations = graph.all<cudnnBackendDescriptor_t>(CUDNN_ATTR_OPERATIONGRAPH_OPS);
  const Noted& operation = noted(operations.at(0));
  const OperationNames names = names_in(operation);

  const Noted& window = operation.linked(names.convolution);
  require(window.one<cudnnConvolutionMode_t>(CUDNN_ATTR_CONVOLUTION_CONV_MODE) ==
              CUDNN_CROSS_CORRELATION,
          "the filter would be flipped");
  require(window.one<cudnnDataType_t>(CUDNN_ATTR_CONVOLUTION_COMP_TYPE) == CUDNN_DATA_FLOAT,
          "the sums would not be fp32");
  const auto along_axes = [&](Name name, int64_t of_depth) {
    return as_three(window.all<int64_t>(name), of_depth);
  };
  require(along_axes(CUDNN_ATTR_CONVOLUTION_DILATIONS, 1) == std::array<int64_t, 3>{1, 1, 1},
          "dilation is not simulated");

  Convolution conv{.result = names.result,
                   .padding = along_axes(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, 0),
                   .stride = along_axes(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, 1),
                   .alpha = operation.one<float>(names.alpha),
                   .beta = operation.one<float>(names.beta)};
  std::set<int64_t> uids;
  const auto bound = [&](const Noted& tensor) {
    require(uids.insert(uid_of(tensor)).second, "two tensors share a UID");
    return bind(m, device, tensor, pack);
  };
  const Noted* result = &operation.linked(names.tensors[names.result]);
  for (size_t index = 1; index < operations.size(); ++index) {
    const Noted& step = noted(operations[index]);
    const Noted* const addend = addend_of(step, *result);
    conv.steps.push_back(addend != nullptr ? std::optional(bound(*addend)) : std::nullopt);
    result = &step.linked(CUDNN_ATTR_OPERATION_POINTWISE_YDESC);
  }
  for (size_t part = 0; part < conv.tensors.size(); ++part)
    conv.tensors[part] =
        bound(part == names.result ? *result : operation.linked(names.tensors[part]));
  conv.tf32 = conv.tensors[0].dtype == DType::kF32 && engine_of(plan).tensor_cores;
  return conv;
}

void execute(Machine& m, const Handle& handle, cudnnBackendDescriptor_t plan, const Noted& pack) {
  SimStream& stream = m.current_stream(handle.stream);
  require(stream.device == handle.device, "the handle belongs to another GPU");
  const Convolution conv = read_plan(m, stream.device, noted(plan), pack);

  Task task{.name = "a convolution", .ticks = m.engine_ticks(engine_of(noted(plan)).index)};
  const int64_t result_bytes = conv.tensors[conv.result].bytes();
  int64_t addend_bytes = conv.beta != 0 ? result_bytes : 0;
  for (const std::optional<ConvTensor>& addend : conv.steps) {
    if (!addend) continue;
    task.accesses.push_back({addend->data, addend->bytes(), false});
    addend_bytes += addend->bytes();
  }
  for (size_t part = 0; part < conv.tensors.size(); ++part) {
    task.accesses.push_back(
        {conv.tensors[part].data, conv.tensors[part].bytes(), part == conv.result});
  }
  int64_t workspace_bytes = 0;
  int64_t count = 0;
  cudnnBackendGetAttribute(plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1,
                           &count, &workspace_bytes);
  std::byte* workspace = nullptr;
  if (workspace_bytes > 0) {
    workspace = m.memory.translate(
        stream.device, pack.one<void*>(CUDNN_ATTR_VARIANT_PACK_WORKSPACE), workspace_bytes);
    task.accesses.push_back({workspace, workspace_bytes, true});
  }
  for (const Access& a : task.accesses) {
    for (const Access& b : task.accesses) {
      require(&a == &b || !a.conflicts_with(b), "an output overlaps another operand");
    }
  }

  task.run = [=] {
    std::fill_n(workspace, workspace_bytes, std::byte{0xFF});
    conv.run();
  };
  m.scheduler.enqueue(stream, std::move(task));
  ++m.counters.launches;
  m.counters.kernel_bytes += addend_bytes;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {

cudnnStatus_t __wrap_cudnnCreate(cudnnHandle_t* handle) {
  return guarded_cudnn([&](Machine& m) {
    m.scheduler.forbid_in_capture("cudnnCreate");
    const int device = Machine::current_device();
    *handle = reinterpret_cast<cudnnHandle_t>(new Handle{device});
  });
}

cudnnStatus_t __wrap_cudnnDestroy(cudnnHandle_t handle) {
  delete &handle_of(handle);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t __wrap_cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  handle_of(handle).stream = stream;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t __wrap_cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan,
                                         cudnnBackendDescriptor_t pack) {
  return guarded_cudnn([&](Machine& m) { execute(m, handle_of(handle), plan, noted(pack)); });
}

decltype(cudnnGetLastErrorString) __real_cudnnGetLastErrorString;

void __wrap_cudnnGetLastErrorString(char* message, size_t size) {
  if (!std::exchange(refused, false)) return __real_cudnnGetLastErrorString(message, size);
  *fmt::format_to_n(message, size - 1, "{}", last_reason()).out = '\0';
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

}  // namespace unet::sim
