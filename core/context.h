#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "core/communicator.h"
#include "core/device.h"
#include "core/dtype.h"
#include "core/immovable.h"

namespace unet {

class Tape;
class Trace;

/// How activations are stored and multiplied. Weights, the optimiser and all sums are fp32 or
/// wider.
enum class Precision : uint8_t { kFp32, kTf32, kFp16, kBf16 };

std::string_view name_of(Precision precision);
std::optional<Precision> precision_named(std::string_view name);
bool supports(const DeviceInfo& device, Precision precision);

/// What a forward pass is for.
enum class Mode : uint8_t {
  kEvaluate,  ///< Norms use their running statistics.
  kTrain,     ///< Norms use the batch's statistics, and update the running ones.
  kContinue,  ///< The step's next micro-batch: batch norms update, and no other state changes.
  kRepeat,    ///< The step's training pass once more: the same results, and no state changes.
};

constexpr Mode repeating(Mode mode) { return mode == Mode::kEvaluate ? mode : Mode::kRepeat; }

/// All that a rank computes with. Tensors remember the context they were made from, and ops refuse
/// to mix contexts, so nothing can land on another device. It must outlive its tensors.
class Context : Immovable {
 public:
  struct Options {
    Precision precision = Precision::kFp32;
    bool sync_batch_norm = false;  ///< Batch statistics cover all ranks.
  };

  Context(std::unique_ptr<Device> device, const Options& options,
          std::unique_ptr<Communicator> communicator = std::make_unique<NoPeers>());

  Device& device() const { return *device_; }
  Stream& stream() const { return device_->stream(); }
  Communicator& communicator() const { return *communicator_; }
  Precision precision() const { return options_.precision; }
  bool sync_batch_norm() const { return options_.sync_batch_norm; }
  DType activation_dtype() const;

  Mode mode() const { return mode_; }
  /// The tape that ops record on, or null if none is open.
  Tape* tape() const { return tape_; }
  /// The same for a trace.
  Trace* trace() const { return trace_; }

 private:
  friend class ModeScope;
  friend class Tape;
  friend class Trace;

  std::unique_ptr<Device> device_;
  std::unique_ptr<Communicator> communicator_;
  Options options_;
  Mode mode_ = Mode::kEvaluate;
  Tape* tape_ = nullptr;
  Trace* trace_ = nullptr;
};

/// Sets a context's mode until the end of the scope.
class ModeScope : Immovable {
 public:
  ModeScope(Context& context, Mode mode)
      : context_(context), outer_(std::exchange(context.mode_, mode)) {}
  ~ModeScope() { context_.mode_ = outer_; }

 private:
  Context& context_;
  Mode outer_;
};

}  // namespace unet
