// A "Math" is a struct with one static function, `at(site, operands...)`, which does a kernel's
// work at one site. The operands are views and plain values. If they hold activations, `at` is a
// template on their element type.
//
// It may also have `whole_row`, with the same operands. The CPU offers it the first site of each
// row, and leaves the row to `at` only if it returns false. One that would spill on a GPU declares
// `kManyRegisters`. One that does many pixels' work at a site declares about how many as `kWeight`,
// and the CPU makes its tasks of fewer sites. A sum that only reads may declare `kUnroll`, and a
// GPU's thread then has the loads of so many sites in flight.
#pragma once

#include <tuple>
#include <type_traits>

#include "kernels/math/pack.h"

namespace unet::kernels {

template <class Math>
concept Untyped = requires {
  &Math::at;
};

template <class Math, bool = Untyped<Math>>
struct SignatureOf {
  using Type = decltype(Math::at);
};

template <class Math>
struct SignatureOf<Math, false> {
  using Type = std::remove_pointer_t<decltype(&Math::template at<float>)>;
};

template <class Math>
using Signature = typename SignatureOf<Math>::Type;

template <class Math, class T, class... Operands>
UNET_HOST_DEVICE auto evaluate(const Site& site, const Operands&... operands) {
  if constexpr (Untyped<Math>) {
    return Math::at(site, operands...);
  } else {
    return Math::template at<T>(site, operands...);
  }
}

/// The bytes that a kernel moves for one operand, if it visits all of it once.
template <class Operand>
constexpr int64_t traffic(const Operand& operand) {
  if constexpr (std::is_same_v<Operand, GradView>) {
    return operand.bytes() * (operand.adds() ? 2 : 1);
  } else if constexpr (std::is_same_v<Operand, UpdateView>) {
    return operand.bytes() * 2;
  } else if constexpr (std::is_convertible_v<Operand, ConstView> &&
                       !std::is_same_v<Operand, ProductView>) {
    return operand.bytes();
  } else {
    return 0;
  }
}

}  // namespace unet::kernels
