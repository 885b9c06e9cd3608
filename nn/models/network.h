#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>
#include "core/image/task.h"
#include "core/recompute.h"
#include "nn/models/decoder_options.h"
#include "nn/models/encoders/architecture.h"
#include "nn/models/traits.h"
#include "nn/ops/open_head.h"

namespace unet {

class Network;
struct VolumePlans;

/// A network that a program defines for itself.
struct OwnNetwork {
  std::string name;  ///< Its files have this for their architecture.
  std::function<std::unique_ptr<Network>(int64_t bands, int64_t outputs)> make;
};

/// From images of any size to logits.
class Network : public Module {
 public:
  struct Options {
    Architecture architecture;
    int64_t bands = 3;
    int64_t outputs = 2;
    TaskKind task = TaskKind::kSegment;
    DecoderOptions decoder;
    bool adds_input = false;  ///< It has only the difference to learn, and starts with none.
    std::shared_ptr<const OwnNetwork> own;
    int64_t members = 1;  ///< More than one make an Ensemble.
    /// If set, it is the NnUNet of these plans, and takes batches of their patches.
    std::shared_ptr<const VolumePlans> volume;
  };

  static std::unique_ptr<Network> make(const Options& options);

  /// Of normalised images.
  virtual Tensor forward(const Tensor& images) const = 0;
  /// For training a network with dropout. seeds: I64 [N].
  virtual Tensor forward_with(const Tensor& images, const Tensor& /*seeds*/) const {
    return forward(images);
  }
  /// For deep supervision: the logits, and then any at lower resolutions, the finest first.
  virtual std::vector<Tensor> forward_all(const Tensor& images) const { return {forward(images)}; }
  /// All but the last layer, if the device has a kernel for that with a cross-entropy. Otherwise
  /// nothing, and no work is done.
  virtual std::optional<OpenHead> forward_to_head(const Tensor& /*images*/) const {
    return std::nullopt;
  }

  virtual ModelTraits traits() const { return {}; }

  void set_memory_strategy(const MemoryStrategy& strategy) { memory_strategy_ = strategy; }
  const MemoryStrategy& memory_strategy() const { return memory_strategy_; }
  /// Null, unless a pass in this mode is to run the tail in strips.
  const Streamable* streamed(Mode mode) const;

  // Their names in release 0.1.
  void set_savings(const MemoryStrategy& strategy) { set_memory_strategy(strategy); }
  const MemoryStrategy& savings() const { return memory_strategy(); }

 protected:
  bool recomputes(Recomputed part) const { return memory_strategy_.recomputed.has(part); }

  /// block(first, rest...). If the planner has chosen `part`, only the inputs are kept, and the
  /// backward pass runs the block again, as with torch.utils.checkpoint. The block is called after
  /// this has returned, so it must not refer to local variables.
  template <class Block, class... Rest>
  Tensor recomputable(Recomputed part, const Block& block, Tensor first,
                      const Rest&... rest) const {
    return recomputed_if(recomputes(part), block, std::move(first), rest...);
  }

 private:
  MemoryStrategy memory_strategy_;
};

}  // namespace unet
