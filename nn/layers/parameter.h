#pragma once

#include <cstdint>
#include <vector>

#include "core/random.h"
#include "core/tensor.h"

namespace unet {

/// How a parameter's initial values are drawn.
struct Init {
  enum Kind : uint8_t {
    kConstant,
    kNormal,
    kUniform,
    kUnitVector,
    kRowNorms,  ///< Of the filter that is declared just before.
  };

  Kind kind = kConstant;
  double scale = 0;    ///< The value, the deviation, or the bound on either side of zero.
  int64_t copies = 1;  ///< Runs of this many output channels start alike.

  static Init constant(double value) { return {kConstant, value}; }
  /// Normal, with variance 2 / fan.
  static Init kaiming(int64_t fan, int64_t copies = 1);
  /// Uniform, with the same variance.
  static Init kaiming_uniform(int64_t fan);
  /// Uniform within ±1 / √fan.
  static Init pytorch_default(int64_t fan);
};

/// One tensor of a model's state. A module declares it; a ParameterStore gives it memory.
struct Parameter {
  enum Role : uint8_t {
    kFilter,     ///< Decays; has a 16-bit copy.
    kVector,     ///< A norm's weight or bias: never decays, and trains even in a frozen encoder.
    kDepthwise,  ///< A filter for each channel. Decays, and has no 16-bit copy.
    kGain,       ///< A vector that decays.
    kBias,       ///< Never decays.
    kStatistic,  ///< Not trained.
    kCounter,    ///< Not trained; int64.
  };

  /// The encoder's layers are in the groups before this one.
  static constexpr int kDecoderGroup = 2;

  Role role;
  std::vector<int64_t>
      dims;  ///< As files have them; a filter is [K, C], [K, C, R] or [K, C, R, R].
  Init init;
  int group = kDecoderGroup;  ///< Picks the learning rate.
  /// R, for a filter; and for a vector that is laid out as one output's filter. Otherwise 0.
  int64_t window = role == kFilter ? dims.back() : 0;

  /// For a stem: further bands repeat a file's, as in timm, where fastai starts them at zero.
  bool repeats_bands = false;

  /// Its outputs come in so many equal blocks, as an LSTM's four gates do. Each is padded by
  /// itself.
  int64_t blocks = 1;

  /// For a filter of volumes, in place of `window`: its depth, and its taps in each slice.
  Extent volume_window;

  /// No pass reaches it, so it does not decay either, as in PyTorch.
  bool unused = false;

  Tensor value;    ///< The master copy.
  Tensor operand;  ///< What ops take: a filter in the activations' type, tracking its gradient.

  /// A weight for linear() or embedding(), which files have as [rows, columns].
  static Parameter matrix(int64_t rows, int64_t columns, Init init) {
    return {.role = kFilter, .dims = {rows, columns}, .init = init, .window = 1};
  }

  bool trained() const { return decays() || role == kVector || role == kBias; }
  bool decays() const { return role == kFilter || role == kDepthwise || role == kGain; }
  /// Whether it stops training when so many of the first groups are frozen.
  bool freezes(int groups = kDecoderGroup) const {
    return trained() && (unused || (role != kVector && group < groups));
  }
  int64_t elements() const;
  /// As the device has them.
  Extent taps() const { return volume_window.h > 0 ? volume_window : Extent{window, window}; }
  Shape stored_shape() const;

  /// Initial values, in a file's order. They depend on `random`, and for kRowNorms on the values
  /// `before`.
  std::vector<float> draw(const Random& random, const std::vector<float>& before = {}) const;

  /// Between a file's order and the device's padded layout.
  std::vector<float> to_stored(const std::vector<float>& values) const;
  std::vector<float> from_stored(const std::vector<float>& stored) const;
  /// Its values, in a file's order. Waits for the device.
  std::vector<float> read() const { return from_stored(value.read<float>()); }
};

}  // namespace unet
