#include "kernels/cpu/conv.h"

#include <algorithm>
#include <optional>

#include "kernels/cpu/direct.h"
#include "kernels/cpu/map.h"
#include "kernels/cpu/volume/winograd3d.h"
#include "kernels/cpu/winograd.h"
#include "kernels/resize_conv.h"

namespace unet::kernels::cpu {
namespace {

int64_t tiles_in(Extent output) {
  return ceil_div(output.h, kTileSize) * ceil_div(output.w, kTileSize);
}

/// A tile costs 36 products for up to 16 pixels, and a pixel 9 done directly. Winograd must save a
/// third to repay its transforms, which a map of 2×2 does not.
bool fills_tiles(Extent output) { return 3 * kPlanes * tiles_in(output) <= 18 * output.pixels(); }

bool suits_winograd(const Convolution& conv, Extent output) {
  return !conv.slices && conv.window.size == 3 && conv.window.stride == 1 && fills_tiles(output);
}

/// The slices' extent, if Winograd suits a pass over volumes. It goes by one volume, so that a
/// result does not depend on the batch.
std::optional<Extent> winograd_slices(const Convolution& conv, const Shape& input,
                                      const Shape& output) {
  if (!conv.slices || conv.window.size != 3 || conv.window.stride != 1) return std::nullopt;
  // A scan's few channels would leave the transforms' vectors nearly empty.
  if (!conv.slices->is_square(3, 1) || input.c <= 4 || conv.activation) return std::nullopt;

  // In tiles' products: the transforms add half, and those of the filters cost as much as 8 tiles,
  // or 64 once they outgrow the last cache.
  const Extent slice = conv.slices->input();
  const int64_t tiles = ceil_div(output.h, kTileSize) * tiles_in(slice);
  const int64_t cost = tiles * 3 / 2 + (input.c * output.c <= int64_t{128} * 64 ? 8 : 64);
  return 8 * cost <= output.extent().pixels() ? std::optional(slice) : std::nullopt;
}

void begin_pass(Device& device, const ConstView& activations) {
  require_fp32(activations.dtype);
  device.work() += {.launches = 1};
}

/// No way of computing a filter's gradient writes them.
void zero_padding_rows(const Device& device, int64_t outputs, const GradView& dw) {
  if (!device.runs_kernels() || dw.adds()) return;
  std::fill(dw.as<float>() + dw.pixel(outputs, 0, 0) * dw.pitch, dw.as<float>() + dw.elements(),
            0.0F);
}

}  // namespace

void conv_forward(Device& device, const Convolution& conv, ConstView x, ConstView w,
                  const Epilogue& epilogue, View y) {
  begin_pass(device, x);
  const Filter filter{w, Filter::kForward};
  if (suits_winograd(conv, y.shape.extent()) && !conv.activation) {
    winograd_convolve(device, conv.window.padding, {x}, filter, {y.shape, y, epilogue});
  } else if (const auto slice = winograd_slices(conv, x.shape, y.shape)) {
    winograd3d_convolve(device, *slice, conv.window.padding.top, x, filter, epilogue, y);
  } else {
    direct_forward(device, conv, x, filter, epilogue, y);
  }
}

void conv_input_grad(Device& device, const Convolution& conv, ConstView dy, ConstView w,
                     GradView dx) {
  begin_pass(device, dy);
  const Filter filter{w, Filter::kBackward};
  const Epilogue epilogue{.residual = dx.adds() ? dx : ConstView()};
  const Padding& p = conv.window.padding;
  if (suits_winograd(conv, dy.shape.extent())) {
    winograd_convolve(device, {2 - p.top, 2 - p.bottom, 2 - p.left, 2 - p.right}, {dy}, filter,
                      {dx.shape, dx, epilogue});
  } else if (const auto slice = winograd_slices(conv, dy.shape, dx.shape)) {
    winograd3d_convolve(device, *slice, 2 - p.top, dy, filter, epilogue, dx);
  } else {
    direct_input_grad(device, conv, dy, filter, epilogue, dx);
  }
}

void conv_weight_grad(Device& device, const Convolution& conv, ConstView x, ConstView dy,
                      GradView dw) {
  begin_pass(device, x);
  if (suits_winograd(conv, dy.shape.extent())) {
    winograd_weight_grad(device, conv.window.padding, {x}, dy, dw);
  } else if (const auto slice = winograd_slices(conv, x.shape, dy.shape)) {
    winograd3d_weight_grad(device, *slice, conv.window.padding.top, x, dy, dw);
  } else {
    direct_weight_grad(device, conv, x, dy, dw);
  }
  zero_padding_rows(device, dy.shape.c, dw);
}

static_assert(kResizeConvUnit % kFilterDepth == 0);

void resize_conv_forward(Device& device, ConstView x, ConstView skip, ConstView w,
                         const Epilogue& epilogue, View y) {
  begin_pass(device, x);
  winograd_convolve(device, Padding::all(1), {skip, x}, {w, Filter::kForward},
                    {y.shape, y, epilogue});
}

void resize_conv_input_grad(Device& device, int64_t split, ConstView dy, ConstView w, GradView dx,
                            GradView dskip) {
  begin_pass(device, dy);
  winograd_convolve(device, Padding::all(1), {dy}, {w, Filter::kBackward},
                    {dy.shape.with_channels(w.shape.c),
                     dskip,
                     {.residual = dskip.adds() ? dskip : ConstView()},
                     split,
                     dx});
}

void resize_conv_weight_grad(Device& device, ConstView x, ConstView skip, ConstView dy,
                             GradView dw) {
  begin_pass(device, x);
  winograd_weight_grad(device, Padding::all(1), {skip, x}, dy, dw);
  zero_padding_rows(device, dy.shape.c, dw);
}

}  // namespace unet::kernels::cpu
