#include "kernels/cuda/conv.h"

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
int64_t most_elements(const Device& device, DType dtype) {
  if (dtype != DType::kF32) return (int64_t{1} << 31) - 1;
  return device.options().workspace_bytes * 3 / 8 / size_of(dtype);
}

ConvPieces cut(const Stream& stream, const Convolution& conv, ConstView x, ConstView y) {
  return cut_convolution(conv.window, x.shape, y.shape, most_elements(stream.device(), x.dtype));
}

/// Runs one pass on one piece. The operands are whole tensors, of which the pass writes one.
void run_piece(Stream& stream, ConvPass pass, const Convolution& conv, const ConvPiece& piece,
               bool adds, const ConvOperands& whole) {
  const ConvCall call{.pass = pass,
                      .dtype = whole.x.dtype,
                      .tf32 = conv.tf32 && whole.x.dtype == DType::kF32,
                      .adds = adds,
                      .window = piece.window,
                      .x = piece.x.with_channels(whole.x.pitch),
                      .y = piece.y.with_channels(whole.y.pitch)};
  Device& device = stream.device();
  [[maybe_unused]] const Buffer& workspace = conv_workspace(device);
  device.work() += {.launches = 1};

  if (!device.runs_kernels()) {
    device.attachment<PlannedConvCalls>().calls.insert(call);
  } else if constexpr (kHasCuda) {
    run_cudnn(stream, call,
              {whole.x.part(piece.x_pixel, piece.x), whole.w, whole.y.part(piece.y_pixel, piece.y)},
              workspace);
  }
}

}  // namespace

const Buffer& conv_workspace(Device& device) { return device.attachment<Workspace>().buffer; }

std::string ConvCall::describe() const {
  constexpr std::array kPasses{"forward pass", "input gradient", "weight gradient"};
  return fmt::format("the {} of a {}x{} convolution of stride {} from {} to {} in {}",
                     kPasses[static_cast<size_t>(pass)], window.size, window.size, window.stride, x,
                     y, tf32 ? "TF32" : name_of(dtype));
}

void conv_forward(Stream& stream, const Convolution& conv, ConstView x, ConstView w,
                  const Epilogue& epilogue, View y) {
  for (const ConvPiece& piece : cut(stream, conv, x, y).pieces) {
    run_piece(stream, ConvPass::kForward, conv, piece, false, {x, w, y});
  }
  if (!epilogue.empty()) bias_act(stream, y, epilogue, y);
}

void conv_input_grad(Stream& stream, const Convolution& conv, ConstView dy, ConstView w,
                     GradView dx) {
  const ConvPieces parts = cut(stream, conv, dx, dy);
  if (parts.banded && !dx.adds()) stream.zero(dx);
  for (const ConvPiece& piece : parts.pieces) {
    run_piece(stream, ConvPass::kInputGrad, conv, piece, parts.banded || dx.adds(), {dx, w, dy});
  }
}

void conv_weight_grad(Stream& stream, const Convolution& conv, ConstView x, ConstView dy,
                      GradView dw) {
  // cuDNN writes the activations' type, so 16-bit pieces go to scratch and are summed in fp32.
  const bool narrow = x.dtype != DType::kF32;
  const Buffer scratch = stream.device().allocator().allocate(narrow ? dw.shape.bytes(x.dtype) : 0);
  const View target = narrow ? scratch.view(dw.shape, x.dtype) : dw;

  for (const ConvPiece& piece : cut(stream, conv, x, dy).pieces) {
    run_piece(stream, ConvPass::kWeightGrad, conv, piece, !narrow && dw.adds(), {x, target, dy});
    if (narrow) accumulate(stream, target, dw);
    dw.mode = GradMode::kAdd;
  }
}

}  // namespace unet::kernels::cuda
