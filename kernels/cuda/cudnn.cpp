#include "kernels/cuda/cudnn.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <optional>
#include <utility>

#include "core/error.h"
#include "core/format.h"
#include "core/profiler.h"
#include "kernels/cuda/cudnn_operations.h"
#include "kernels/cuda/tuned_engines.h"

namespace unet::kernels::cuda {
namespace {

constexpr int kTunedRuns = 3;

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
      has(behaviour, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION) ||
      has(behaviour, CUDNN_BEHAVIOR_NOTE_CUBLASLT_DEPENDENCY)) {  // It may not suit a capture.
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
  TunedEngines::Choice identity;
};

/// Memory for a trial's results, from outside the arena, whose plan has no room for it. It is
/// absent if the device has none to spare.
class TrialOutput : Immovable {
 public:
  TrialOutput(Device& device, const ConstView& like)
      : device_(device), view_(device.driver().allocate(like.bytes()), like.shape, like.dtype) {
    if (view_) device.driver().fill(device.stream().native(), view_.data, 0, view_.bytes());
  }
  ~TrialOutput() {
    if (view_) device_.driver().release(view_.data, view_.bytes());
  }
  const View& view() const { return view_; }

 private:
  Device& device_;
  View view_;
};

/// A device's attachment: its handle, and the plans for each call that it has met.
class Cudnn : Immovable {
 public:
  explicit Cudnn(Device& device)
      : device_(device),
        tuned_(device.options().tuning_folder,
               fmt::format("{}, {}, {} bytes of workspace", device.info().name, cudnn_version(),
                           device.options().workspace_bytes)) {
    device.driver().activate();
    check_cudnn(cudnnCreate(&handle_), "cudnnCreate");
  }

  ~Cudnn() {
    plans_.clear();
    cudnnDestroy(handle_);
  }

  /// The choice comes first. There are others only until they have been timed.
  std::vector<Plan>& plans(const ConvCall& call) {
    auto found = plans_.find(call);
    if (found == plans_.end()) found = plans_.emplace(call, make_plans(call)).first;
    return found->second;
  }

  const Plan& choice(const ConvCall& call) {
    const std::vector<Plan>& all = plans(call);
    if (!all.empty()) return all.front();
    throw Error("cuDNN has no engine within {} of workspace on {} for {}",
                format_bytes(device_.options().workspace_bytes), device_.info().name,
                call.describe());
  }

  void run(Stream& stream, const ConvCall& call, const ConvOperands& operands,
           const Buffer& workspace) {
    if (plans(call).size() > 1) tune(stream, call, operands, workspace);
    const cudnnStatus_t status =
        execute(stream, choice(call), describe_pointers(operands, workspace));
    if (status != CUDNN_STATUS_SUCCESS) check_cudnn(status, call.describe().c_str());
  }

 private:
  cudnnHandle_t handle_on(Stream& stream) {
    auto* const queue = static_cast<cudaStream_t>(stream.native());
    if (queue != queue_) check_cudnn(cudnnSetStream(handle_, queue), "cudnnSetStream");
    queue_ = queue;
    return handle_;
  }

  cudnnStatus_t execute(Stream& stream, const Plan& plan, const Descriptor& pointers) {
    return cudnnBackendExecute(handle_on(stream), plan.descriptor.raw(), pointers.raw());
  }

  std::vector<Plan> make_plans(const ConvCall& call) {
    if (!device_.options().autotune) return best_plans(call, 1);
    std::vector<Plan> all = best_plans(call, std::numeric_limits<size_t>::max());
    const std::optional<TunedEngines::Choice> kept = tuned_.find(call);
    const auto known = kept ? std::ranges::find(all, *kept, &Plan::identity) : all.end();
    return known == all.end() ? all : std::vector{*known};
  }

  /// Up to `max` of the best rank that has any.
  std::vector<Plan> best_plans(const ConvCall& call, size_t max) {
    const Descriptor graph = describe_operations(handle_on(device_.stream()), call);
    std::vector<Plan> best;
    int best_rank = std::numeric_limits<int>::max();
    int64_t position = 0;
    for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
      for (const Descriptor& config : suggestions(graph, mode)) {
        ++position;
        std::optional<ConvEngine> engine = inspect(config, call);
        if (!engine) continue;
        const int rank = rank_of(*engine, call);
        if (rank > best_rank || (rank == best_rank && best.size() == max)) continue;

        Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
        plan.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, handle_)
            .link(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, config);
        if (!plan.try_finalize()) continue;
        engine->workspace_bytes = plan.get<int64_t>(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE).at(0);
        if (engine->workspace_bytes > device_.options().workspace_bytes) continue;

        if (rank < std::exchange(best_rank, rank)) best.clear();
        best.push_back({plan, *engine, {position, engine->index}});
        if (rank == 0 && best.size() == max) return best;
      }
    }
    return best;
  }

  /// Times the plans on the real inputs, and keeps the fastest.
  void tune(Stream& stream, const ConvCall& call, ConvOperands operands, const Buffer& workspace) {
    constexpr std::array kWritten{&ConvOperands::y, &ConvOperands::x, &ConvOperands::w};
    ConstView& written = operands.*kWritten[static_cast<size_t>(call.pass)];
    const TrialOutput output(device_, written);
    written = output.view();

    std::vector<Plan>& all = plans(call);
    size_t fastest = 0;
    double min = std::numeric_limits<double>::infinity();
    for (size_t index = 0; index < all.size() && written; ++index) {
      const Descriptor pointers = describe_pointers(operands, workspace);
      // The first run loads the engine's code.
      if (execute(stream, all[index], pointers) != CUDNN_STATUS_SUCCESS) continue;
      const auto seconds_for = [&](int runs) {
        const Timestamp start(stream);
        for (int run = 0; run < runs; ++run)
          check_cudnn(execute(stream, all[index], pointers), call.describe().c_str());
        return Timestamp(stream).seconds_since(start) / runs;
      };
      if (seconds_for(1) > 2 * min) continue;  // Some take a hundred times as long.
      if (const double seconds = seconds_for(kTunedRuns); seconds < min) {
        min = seconds;
        fastest = index;
      }
    }
    if (std::isfinite(min)) tuned_.keep(call, all[fastest].identity);
    all = {Plan(all[fastest])};
  }

  Device& device_;
  TunedEngines tuned_;
  cudnnHandle_t handle_ = nullptr;
  cudaStream_t queue_ = nullptr;
  std::map<ConvCall, std::vector<Plan>> plans_;
};

}  // namespace

ConvEngine choose_engine(Device& device, const ConvCall& call) {
  return device.attachment<Cudnn>().choice(call).engine;
}

bool can_fuse(Device& device, const ConvCall& call) {
  const std::vector<Plan>& plans = device.attachment<Cudnn>().plans(call);
  return !plans.empty() && plans.front().engine.tensor_cores;
}

std::string cudnn_version() {
  const size_t version = cudnnGetVersion();
  return fmt::format("cuDNN {}.{}.{}", version / 10000, version / 100 % 100, version % 100);
}

void run_cudnn(Stream& stream, const ConvCall& call, const ConvOperands& operands,
               const Buffer& workspace) {
  stream.device().attachment<Cudnn>().run(stream, call, operands, workspace);
}

}  // namespace unet::kernels::cuda
