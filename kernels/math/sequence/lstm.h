#pragma once

#include "kernels/math/exponential.h"
#include "kernels/math/pack.h"

namespace unet::kernels::math {

/// Within 2e-7, and exact at zero.
UNET_HOST_DEVICE Pack tanh(const Pack& x) { return sigmoid(x + x) * 2 - splat(1); }

/// In the padding, `candidate` is zero. So both states stay zero there, and so do the gradients.
struct LstmGates {
  Pack input, forget, candidate, output;

  static UNET_HOST_DEVICE int64_t channel(const ConstView& gates, const Site& site, int gate) {
    return gate * (gates.shape.c / 4) + site.c;
  }

  template <class T>
  static UNET_HOST_DEVICE LstmGates at(const Site& site, const ConstView& gates,
                                       const ConstView& bias) {
    const auto sum = [&](int gate) {
      const int64_t c = channel(gates, site, gate);
      return load<T>(gates, site.pixel, c) + load<float>(bias, 0, c);
    };
    return {sigmoid(sum(0)), sigmoid(sum(1)), tanh(sum(2)), sigmoid(sum(3))};
  }

  UNET_HOST_DEVICE Pack new_cell(const Pack& old) const { return forget * old + input * candidate; }
};

struct LstmCell {
  static constexpr int kWeight = 4;
  static constexpr bool kManyRegisters = true;

  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& gates, const ConstView& bias,
                                  const ConstView& old_cell, const View& cell, const View& hidden,
                                  const View& y) {
    const LstmGates g = LstmGates::at<T>(site, gates, bias);
    const Pack c = g.new_cell(load<float>(old_cell, site));
    const Pack h = g.output * tanh(c);
    store<float>(cell, site, c);
    store<T>(hidden, site, h);
    store<T>(y, site, h);
  }
};

struct LstmCellGrad {
  static constexpr int kWeight = 4;
  static constexpr bool kManyRegisters = true;

  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const UpdateView& gates, const ConstView& bias,
                                  const ConstView& old_cell, const ConstView& dhidden,
                                  const UpdateView& dcell) {
    const LstmGates g = LstmGates::at<T>(site, gates, bias);
    const Pack old = load<float>(old_cell, site);
    const Pack squashed = tanh(g.new_cell(old));
    const Pack one = splat(1);
    const Pack dh = load<T>(dhidden, site);
    const Pack dc = load<float>(dcell, site) + dh * g.output * (one - squashed * squashed);

    const auto put = [&](int gate, const Pack& grad) {
      store<T>(gates, site.pixel, LstmGates::channel(gates, site, gate), grad);
    };
    put(0, dc * g.candidate * g.input * (one - g.input));
    put(1, dc * old * g.forget * (one - g.forget));
    put(2, dc * g.input * (one - g.candidate * g.candidate));
    put(3, dh * squashed * g.output * (one - g.output));
    store<float>(dcell, site, dc * g.forget);
  }
};

}  // namespace unet::kernels::math
