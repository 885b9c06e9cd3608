#pragma once

#include <driver_types.h>
#include <vector_types.h>

#include <functional>
#include <memory>
#include <tuple>
#include <type_traits>
#include <vector>

#include "kernels/math/traits.h"

namespace unet::sim {

/// One view among a kernel's arguments.
struct KernelOperand {
  ConstView view;
  bool writes;
  int64_t traffic;
  std::function<void(std::byte*)> relocate;  ///< Gives the kernel's copy its real address.
};

/// Checks a launch and queues it. A refusal shows in cudaGetLastError.
void submit(cudaStream_t stream, dim3 blocks, dim3 threads, const void* kernel,
            const std::vector<KernelOperand>& operands, const std::function<void()>& call);

template <class Argument>
void note_operand(Argument& argument, std::vector<KernelOperand>& operands) {
  if constexpr (std::is_convertible_v<Argument, ConstView>) {
    if (!argument) return;
    operands.push_back({argument, std::is_base_of_v<View, Argument>, kernels::traffic(argument),
                        [&argument](std::byte* real) { argument.data = real; }});
  }
}

template <class... Parameters>
void launch(cudaStream_t stream, dim3 blocks, dim3 threads, void (*kernel)(Parameters...),
            const Parameters&... arguments) {
  static_assert((sizeof(Parameters) + ... + 0) <= 4096, "too many bytes of kernel parameters");
  const auto copies = std::make_shared<std::tuple<Parameters...>>(arguments...);
  std::vector<KernelOperand> operands;
  std::apply([&](auto&... each) { (note_operand(each, operands), ...); }, *copies);
  submit(stream, blocks, threads, reinterpret_cast<const void*>(kernel), operands,
         [kernel, copies] { std::apply(kernel, *copies); });
}

}  // namespace unet::sim
