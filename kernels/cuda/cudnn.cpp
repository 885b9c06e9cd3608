#include "kernels/cuda/cudnn.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "core/error.h"
#include "core/format.h"
#include "kernels/cuda/cudnn_descriptor.h"

namespace unet::kernels::cuda {
namespace {

constexpr int64_t kUidX = 'x';
constexpr int64_t kUidW = 'w';
constexpr int64_t kUidY = 'y';

/// cuDNN names the same six attributes differently in each pass.
struct PassNames {
  cudnnBackendDescriptorType_t operation;
  Descriptor::Attribute x, w, y, convolution, alpha, beta;
};

constexpr std::array<PassNames, 3> kPassNames{{
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA},
}};

cudnnDataType_t cudnn_type(DType dtype) {
  if (dtype == DType::kF16) return CUDNN_DATA_HALF;
  return dtype == DType::kBF16 ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_FLOAT;
}

/// cuDNN lists dimensions as N, C, H, W whatever the layout, which lives in the strides.
Descriptor describe_tensor(int64_t uid, const Shape& s, DType dtype) {
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, uid)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, cudnn_type(dtype))
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, int64_t{16})
      .set<int64_t>(CUDNN_ATTR_TENSOR_DIMENSIONS, {s.n, s.c, s.h, s.w})
      .set<int64_t>(CUDNN_ATTR_TENSOR_STRIDES, {s.h * s.w * s.c, 1, s.w * s.c, s.c})
      .finalize();
}

Descriptor describe_window(const Window& window) {
  const Padding& p = window.padding;
  return Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
      .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_DATA_FLOAT)
      .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_CROSS_CORRELATION)  // The default flips filters.
      .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, int64_t{2})
      .set<int64_t>(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, {p.top, p.left})
      .set<int64_t>(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, {p.bottom, p.right})
      .set<int64_t>(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, {window.stride, window.stride})
      .set<int64_t>(CUDNN_ATTR_CONVOLUTION_DILATIONS, {1, 1})
      .finalize();
}

Descriptor describe_graph(cudnnHandle_t handle, const ConvCall& call) {
  const PassNames& names = kPassNames[static_cast<size_t>(call.pass)];
  const Descriptor operation = Descriptor(names.operation)
                                   .link(names.x, describe_tensor(kUidX, call.x, call.dtype))
                                   .link(names.w, describe_tensor(kUidW, call.w(), call.dtype))
                                   .link(names.y, describe_tensor(kUidY, call.y, call.dtype))
                                   .link(names.convolution, describe_window(call.window))
                                   .set(names.alpha, 1.0F)
                                   .set(names.beta, call.adds ? 1.0F : 0.0F)
                                   .finalize();
  return Descriptor(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
      .link(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation)
      .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, handle)
      .finalize();
}

std::vector<Descriptor> suggestions(const Descriptor& graph, cudnnBackendHeurMode_t mode) {
  Descriptor heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  heuristics.link(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
      .set(CUDNN_ATTR_ENGINEHEUR_MODE, mode);
  if (!heuristics.try_finalize()) return {};
  return heuristics.children(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
}

/// What an engine is like, or nothing if the call must not use it.
std::optional<ConvEngine> inspect(const Descriptor& config, const ConvCall& call) {
  const Descriptor engine =
      config.child(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR);
  const auto numerics = engine.get<cudnnBackendNumericalNote_t>(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE,
                                                                CUDNN_NUMERICAL_NOTE_TYPE_COUNT);
  const auto behaviour = engine.get<cudnnBackendBehaviorNote_t>(CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE,
                                                                CUDNN_BEHAVIOR_NOTE_TYPE_COUNT);
  const auto has = [](const auto& notes, auto note) { return std::ranges::count(notes, note) > 0; };

  const bool tensor_cores = has(numerics, CUDNN_NUMERICAL_NOTE_TENSOR_CORE);
  // On fp32 tensors, tensor cores mean TF32, and no other note says so.
  const bool too_coarse = call.dtype == DType::kF32 && tensor_cores && !call.tf32;
  if (too_coarse || has(numerics, CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS) ||
      has(numerics, CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC) ||
      has(behaviour, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION)) {
    return std::nullopt;
  }
  return ConvEngine{
      .index = engine.get<int64_t>(CUDNN_ATTR_ENGINE_GLOBAL_INDEX).at(0),
      .tensor_cores = tensor_cores,
      .reduced_precision_sums = has(numerics, CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION)};
}

/// Lower is better. Within a rank, cuDNN's own order holds.
int rank_of(const ConvEngine& engine, const ConvCall& call) {
  const bool lacks_tensor_cores = (call.dtype != DType::kF32 || call.tf32) && !engine.tensor_cores;
  return 2 * int{lacks_tensor_cores} + int{engine.reduced_precision_sums};
}

struct Plan {
  Descriptor descriptor;
  ConvEngine engine;
};

/// A device's attachment: its handle, and a plan for each call that it has met.
class Cudnn : Immovable {
 public:
  explicit Cudnn(Device& device) : device_(device) {
    device.driver().activate();
    check_cudnn(cudnnCreate(&handle_), "cudnnCreate");
  }

  ~Cudnn() {
    plans_.clear();
    cudnnDestroy(handle_);
  }

  const Plan& plan(const ConvCall& call) {
    auto found = plans_.find(call);
    if (found == plans_.end()) found = plans_.emplace(call, make_plan(call)).first;
    return found->second;
  }

  cudnnHandle_t handle_on(Stream& stream) {
    auto* const queue = static_cast<cudaStream_t>(stream.native());
    if (queue != queue_) check_cudnn(cudnnSetStream(handle_, queue), "cudnnSetStream");
    queue_ = queue;
    return handle_;
  }

 private:
  Plan make_plan(const ConvCall& call) {
    const int64_t room = device_.options().workspace_bytes;
    const Descriptor graph = describe_graph(handle_on(device_.stream()), call);
    std::optional<Plan> best;
    for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
      for (const Descriptor& config : suggestions(graph, mode)) {
        std::optional<ConvEngine> engine = inspect(config, call);
        if (!engine || (best && rank_of(*engine, call) >= rank_of(best->engine, call))) continue;

        Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
        plan.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, handle_)
            .link(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, config);
        if (!plan.try_finalize()) continue;
        engine->workspace_bytes = plan.get<int64_t>(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE).at(0);
        if (engine->workspace_bytes > room) continue;

        best = Plan{plan, *engine};
        if (rank_of(*engine, call) == 0) return *best;
      }
    }
    if (best) return *best;
    throw Error("cuDNN has no engine within {} of workspace on {} for {}", format_bytes(room),
                device_.info().name, call.describe());
  }

  Device& device_;
  cudnnHandle_t handle_ = nullptr;
  cudaStream_t queue_ = nullptr;
  std::map<ConvCall, Plan> plans_;
};

/// cuDNN takes inputs and outputs in one list of pointers.
void* address(const ConstView& view) { return const_cast<std::byte*>(view.data); }

}  // namespace

ConvEngine choose_engine(Device& device, const ConvCall& call) {
  return device.attachment<Cudnn>().plan(call).engine;
}

std::string cudnn_version() {
  const size_t version = cudnnGetVersion();
  return fmt::format("cuDNN {}.{}.{}", version / 10000, version / 100 % 100, version % 100);
}

void run_cudnn(Stream& stream, const ConvCall& call, const ConvOperands& operands,
               const Buffer& workspace) {
  auto& cudnn = stream.device().attachment<Cudnn>();
  const Plan& plan = cudnn.plan(call);
  const Descriptor pointers =
      Descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
          .set<int64_t>(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, {kUidX, kUidW, kUidY})
          .set<void*>(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS,
                      {address(operands.x), address(operands.w), address(operands.y)})
          .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, workspace.as<void>())
          .finalize();
  const cudnnStatus_t status =
      cudnnBackendExecute(cudnn.handle_on(stream), plan.descriptor.raw(), pointers.raw());
  if (status != CUDNN_STATUS_SUCCESS) check_cudnn(status, call.describe().c_str());
}

}  // namespace unet::kernels::cuda
