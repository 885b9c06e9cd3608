#include "kernels/cuda/conv.h"

#include <algorithm>
#include <array>

#include "core/format.h"
#include "kernels/cast.h"
#include "kernels/cuda/conv_pieces.h"
#include "kernels/cuda/cudnn.h"

namespace unet::kernels::cuda {
namespace {

struct Workspace {
  explicit Workspace(Device& device)
      : buffer(device.allocator().allocate(device.options().workspace_bytes)) {}
  Buffer buffer;
};

/// From 2^31 elements on, cuDNN loses its tensor cores or sums in 16 bits. Its good fp32 engines
/// copy both activations into the workspace, so there each gets 3/8 of it, and the filter the rest.
int64_t max_elements(const Device& device, DType dtype) {
  if (dtype != DType::kF32) return (int64_t{1} << 31) - 1;
  return device.options().workspace_bytes * 3 / 8 / size_of(dtype);
}

ConvPieces cut(const Stream& stream, const Convolution& conv, ConstView x, ConstView y) {
  return cut_convolution(conv.window, x.shape, y.shape, max_elements(stream.device(), x.dtype));
}

ConvCall call_of(ConvPass pass, const Convolution& conv, const ConvPiece& piece, DType dtype) {
  return {.pass = pass,
          .dtype = dtype,
          .tf32 = conv.tf32 && dtype == DType::kF32,
          .window = piece.window,
          .x = piece.x.with_channels(padded(piece.x.c)),
          .y = piece.y.with_channels(padded(piece.y.c)),
          .slices = conv.slices};
}

/// What a call reads besides the product's own operands: a bias, a residual, or the result that it
/// adds to.
int64_t addend_bytes(const ConvCall& call) {
  const int64_t bias = call.fused.bias ? Shape::vector(call.y.c).bytes(call.dtype) : 0;
  if (!call.adds && !call.fused.residual) return bias;
  return bias +
         std::array{call.y, call.x, call.w()}[static_cast<size_t>(call.pass)].bytes(call.dtype);
}

/// The operands are whole tensors, of which the pass writes one.
void run_piece(Stream& stream, const ConvCall& call, const ConvPiece& piece,
               const ConvOperands& whole) {
  Device& device = stream.device();
  [[maybe_unused]] const Buffer& workspace = conv_workspace(device);
  device.work() += {.kernel_bytes = addend_bytes(call), .launches = 1};

  if (!device.runs_kernels()) {
    device.attachment<PlannedConvCalls>().calls.insert(call);
  } else if constexpr (kHasCuda) {
    const auto at_y = [&](const ConstView& view) {
      return view ? view.part(piece.y_pixel, piece.y) : view;
    };
    run_cudnn(stream, call,
              {whole.x.part(piece.x_pixel, piece.x), whole.w, at_y(whole.y), whole.bias,
               at_y(whole.residual)},
              workspace);
  }
}

void run_plain(Stream& stream, ConvPass pass, const Convolution& conv, const ConvPiece& piece,
               bool adds, const ConvOperands& whole) {
  ConvCall call = call_of(pass, conv, piece, whole.x.dtype);
  call.adds = adds;
  run_piece(stream, call, piece, whole);
}

/// cuDNN's precompiled engines take a bias of the activations' type, and a residual only together
/// with a bias and a ReLU. In fp32 our own pass follows, which leaves the choice of engines free.
bool suits_fusion(const Convolution& conv, const Epilogue& epilogue, DType dtype) {
  return dtype != DType::kF32 && epilogue.bias &&
         (epilogue.relu ? !conv.keeps_nan : !epilogue.residual);
}

/// A plan counts on it. Every supported card has the engines, but a later cuDNN need not.
bool has_engine(Device& device, [[maybe_unused]] const ConvCall& call) {
  if constexpr (kHasCuda) {
    if (device.runs_kernels()) return can_fuse(device, call);
  }
  return !device.runs_kernels();
}

}  // namespace

const Buffer& conv_workspace(Device& device) { return device.attachment<Workspace>().buffer; }

std::string ConvCall::describe() const {
  constexpr std::array kPasses{"forward pass", "input gradient", "weight gradient"};
  std::string kind = fmt::format("{0}x{0} convolution of stride {1}", window.size, window.stride);
  if (slices) {
    const auto& [down, across] = *slices;
    kind = fmt::format("{}x{}x{} convolution of stride {}x{}x{} over slices of {}", window.size,
                       down.size, across.size, window.stride, down.stride, across.stride,
                       slices->input());
  }
  return fmt::format("the {} of a {} from {} to {} in {}{}", kPasses[static_cast<size_t>(pass)],
                     kind, x, y, tf32 ? "TF32" : name_of(dtype),
                     fused.bias ? ", with its bias" : "");
}

void conv_forward(Stream& stream, const Convolution& conv, ConstView x, ConstView w,
                  const Epilogue& epilogue, View y) {
  const std::vector<ConvPiece> pieces = cut(stream, conv, x, y).pieces;
  const auto fused = [&](const ConvPiece& piece) {
    ConvCall call = call_of(ConvPass::kForward, conv, piece, x.dtype);
    call.fused = {true, static_cast<bool>(epilogue.residual), epilogue.relu};
    return call;
  };
  if (suits_fusion(conv, epilogue, x.dtype) &&
      std::ranges::all_of(pieces, [&](const ConvPiece& piece) {
        return has_engine(stream.device(), fused(piece));
      })) {
    const Buffer scratch = stream.device().allocator().allocate(epilogue.bias.shape.bytes(x.dtype));
    const View bias = scratch.view(epilogue.bias.shape, x.dtype);
    cast(stream, epilogue.bias, bias);
    for (const ConvPiece& piece : pieces)
      run_piece(stream, fused(piece), piece, {x, w, y, bias, epilogue.residual});
    return;
  }
  cuda::conv_forward_into(stream, conv, x, w, {y, GradMode::kOverwrite});
  if (!epilogue.empty()) bias_act(stream, y, epilogue, y);
}

bool is_one_call(const Stream& stream, const Convolution& conv, ConstView x, ConstView y) {
  return cut(stream, conv, x, y).pieces.size() == 1;
}

void conv_forward_into(Stream& stream, const Convolution& conv, ConstView x, ConstView w,
                       GradView y) {
  for (const ConvPiece& piece : cut(stream, conv, x, y).pieces)
    run_plain(stream, ConvPass::kForward, conv, piece, y.adds(), {x, w, y});
}

void conv_input_grad(Stream& stream, const Convolution& conv, ConstView dy, ConstView w,
                     GradView dx) {
  const ConvPieces parts = cut(stream, conv, dx, dy);
  if (parts.by_rows && !dx.adds()) stream.zero(dx);
  for (const ConvPiece& piece : parts.pieces) {
    run_plain(stream, ConvPass::kInputGrad, conv, piece, parts.by_rows || dx.adds(), {dx, w, dy});
  }
}

void conv_weight_grad(Stream& stream, const Convolution& conv, ConstView x, ConstView dy,
                      GradView dw) {
  // cuDNN writes the activations' type, so 16-bit pieces go to scratch and are summed in fp32.
  const bool narrow = x.dtype != dw.dtype;
  const Buffer scratch = stream.device().allocator().allocate(narrow ? dw.shape.bytes(x.dtype) : 0);
  const View target = narrow ? scratch.view(dw.shape, x.dtype) : dw;

  for (const ConvPiece& piece : cut(stream, conv, x, dy).pieces) {
    run_plain(stream, ConvPass::kWeightGrad, conv, piece, !narrow && dw.adds(), {x, target, dy});
    if (narrow) accumulate(stream, target, dw);
    dw.mode = GradMode::kAdd;
  }
}

}  // namespace unet::kernels::cuda
