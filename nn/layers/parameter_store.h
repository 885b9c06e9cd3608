#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/context.h"
#include "core/immovable.h"
#include "nn/layers/module.h"

namespace unet {

/// Gives a module's parameters memory on one context. Those that are trained lie in one flat
/// buffer, and their gradients in another like it, so that an update is one launch and a gradient
/// bucket is a slice. The order is the decoder's filters, the encoder's, what else freezes with
/// those, and the remaining vectors, each from the last layer to the first: about the order in
/// which gradients are finished, with the frozen ones in one run.
class ParameterStore : Immovable {
 public:
  enum class Use : uint8_t { kInference, kTraining };

  /// A trained parameter's place in the flat buffers, in elements.
  struct Slot {
    NamedParameter named;
    int64_t offset;
    int64_t size;  ///< A whole number of chunks.
    std::shared_ptr<Gradient> gradient;
  };

  /// All values start as zeros. The module must outlive the store. With a `shared_weights`, which
  /// holds the same kind of module on the same device, they are that one's, and must not be
  /// written.
  ParameterStore(Context& context, const Module& module, Use use = Use::kTraining,
                 const ParameterStore* shared_weights = nullptr);
  ~ParameterStore();

  Context& context() const { return context_; }
  const std::vector<NamedParameter>& parameters() const { return parameters_; }
  const std::vector<Slot>& slots() const { return slots_; }

  /// Each [chunks, kParameterChunk].
  const Tensor& weights() const { return weights_; }
  const Tensor& half_weights() const { return half_weights_; }  ///< Undefined in fp32.
  const Tensor& gradients() const { return gradients_; }        ///< Undefined for inference.

  /// The running statistics, and their counters, each end to end.
  const Tensor& statistics() const { return statistics_; }
  const Tensor& counters() const { return counters_; }

  /// Must follow any write to the weights but the optimiser's.
  void refresh_half_weights() const;

  /// Stops the gradients of the groups before this one, but for their norms, and resumes the
  /// others.
  void freeze_to(int group);
  int frozen_groups() const { return frozen_groups_; }
  bool is_frozen(const Slot& slot) const { return slot.named.parameter->freezes(frozen_groups_); }

  /// In 16 bits, takes two more bytes a parameter, where the filters' gradients wait until
  /// widen_gradients() moves all that lie in a row with one launch.
  void batch_widening();
  void widen_gradients() const;

  /// Ends a backward pass: gradients that it did not reach become zero, and the next pass
  /// overwrites.
  void finish_gradients() const;

 private:
  Context& context_;
  std::vector<NamedParameter> parameters_;
  std::vector<Slot> slots_;
  Tensor weights_, half_weights_, gradients_, half_gradients_, statistics_, counters_;
  int frozen_groups_ = 0;
};

}  // namespace unet
