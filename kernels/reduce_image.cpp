#include "kernels/reduce_image.h"

#include "kernels/map.h"
#include "kernels/math/reduce_image.h"

namespace unet::kernels {
namespace {

/// For each reduced pixel along an axis, the source pixels under it. The device works them out,
/// since an upload would need host memory that lasts.
class TapTable {
 public:
  TapTable(Stream& stream, const math::ReducedAxis& axis, int64_t size)
      : taps_(stream, Shape::matrix(size, 2 * ceil_div(axis.window.size(), size) + 1)) {
    static_assert(sizeof(math::Tap) == size_of(DType::kI64));
    Map<math::ReduceTaps>::run(stream, {Shape::matrix(size, 1)}, axis, taps_.view());
  }
  ConstView view() const { return taps_.view(); }

 private:
  Temporary<DType::kI64> taps_;
};

}  // namespace

void reduce_image(Stream& stream, const Samples& from, const Rect& window, const Samples& to) {
  // A decoder gives rows from the top, so that is the order in which they add up.
  const TapTable rows(stream, {from.shape.h, {window.top, window.top + window.h}, true},
                      to.shape.h);
  const TapTable columns(stream, {from.shape.w, {window.left, window.left + window.w}, false},
                         to.shape.w);
  Map<math::ReduceImage>::run(stream, {to.shape.with_channels(1)}, from.span(),
                              math::SampleLayout::of(from), from.shape.c, rows.view(),
                              columns.view(), to.span(), math::SampleLayout::of(to));
}

}  // namespace unet::kernels
