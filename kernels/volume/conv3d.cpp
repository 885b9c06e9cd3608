#include "kernels/volume/conv3d.h"

namespace unet::kernels {
namespace {

/// The simplest convolution that does the same, and the operands as it sees them.
class Simplest {
 public:
  explicit Simplest(const Convolution& conv) : conv_(conv), slices_(conv.slices.value()) {
    const SliceWindow::Axis& axis = slices_.down;
    if (conv.window.size > 1 || conv.window.stride > 1) return;
    if (!slices_.is_square(axis.size, axis.stride)) return;
    conv_.window = Window::same(axis.size, axis.stride);
    conv_.slices.reset();
  }

  const Convolution& conv() const { return conv_; }

  template <class AnyView>
  AnyView x(const AnyView& view) const {
    return conv_.slices ? view : as_slices(view, slices_.input());
  }
  template <class AnyView>
  AnyView y(const AnyView& view) const {
    return conv_.slices ? view : as_slices(view, slices_.output());
  }
  template <class AnyView>
  AnyView w(AnyView view) const {
    if (!conv_.slices) view.shape = view.shape.with_extent({conv_.window.size, conv_.window.size});
    return view;
  }

 private:
  Convolution conv_;
  SliceWindow slices_;
};

}  // namespace

void conv3d_forward(Stream& stream, const Convolution& conv, ConstView x, ConstView w,
                    ConstView bias, View y) {
  const Simplest as(conv);
  conv_forward(stream, as.conv(), as.x(x), as.w(w), {.bias = bias}, as.y(y));
}

void conv3d_input_grad(Stream& stream, const Convolution& conv, ConstView dy, ConstView w,
                       GradView dx) {
  const Simplest as(conv);
  conv_input_grad(stream, as.conv(), as.y(dy), as.w(w), as.x(dx));
}

bool has_narrow_conv3d_weight_grad(const Stream& stream, const Convolution& conv, ConstView x,
                                   ConstView dy) {
  const Simplest as(conv);
  return has_narrow_weight_grad(stream, as.conv(), as.x(x), as.y(dy));
}

void conv3d_weight_grad(Stream& stream, const Convolution& conv, ConstView x, ConstView dy,
                        GradView dw) {
  const Simplest as(conv);
  conv_weight_grad(stream, as.conv(), as.x(x), as.y(dy), as.w(dw));
}

}  // namespace unet::kernels
