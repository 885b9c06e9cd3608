#include "kernels/filter_norm.h"

#include "kernels/map.h"
#include "kernels/math/filter_norm.h"

namespace unet::kernels {
namespace {

template <class V>
V as_matrix(V filter) {
  const Shape& s = filter.shape;
  filter.pitch = s.h * s.w * filter.pitch;
  filter.shape = Shape::matrix(s.n, filter.pitch);
  return filter;
}

/// Fills `dots` and its padding with each row's Σ a · b. See math::RowDotParts.
void row_dots(Stream& stream, ConstView a, ConstView b, View dots) {
  const ScratchFloats parts(stream, Shape::matrix(a.shape.pixels(), int64_t{32} * kPackSize));
  Map<math::RowDotParts>::run(stream, Domain::of(parts.view()), a, b, parts.view());
  Map<math::JoinRowDots>::run(stream, {Shape::matrix(dots.pitch, 1)}, parts.view(), dots);
}

class RowDots : public ScratchFloats {
 public:
  RowDots(Stream& stream, ConstView a, ConstView b)
      : ScratchFloats(stream, Shape::vector(a.shape.pixels())) {
    row_dots(stream, a, b, view());
  }
};

void normalize(Stream& stream, View vector) {
  Map<math::Unit>::run(stream, Domain::of(vector), RowDots(stream, vector, vector).view(), vector);
}

}  // namespace

void weight_norm(Stream& stream, ConstView stored, ConstView gain, View filter) {
  const ConstView rows = as_matrix(stored);
  Map<math::WeightNorm>::run(stream, Domain::of(as_matrix(filter)), rows, gain,
                             RowDots(stream, rows, rows).view(), as_matrix(filter));
}

void weight_norm_backward(Stream& stream, ConstView stored, ConstView gain, ConstView dfilter,
                          GradView dstored, GradView dgain) {
  const ConstView rows = as_matrix(stored);
  const RowDots squares(stream, rows, rows);
  const RowDots along(stream, rows, as_matrix(dfilter));
  Map<math::WeightNormGrad>::run(stream, Domain::of(rows), rows, gain, squares.view(), along.view(),
                                 as_matrix(dfilter), as_matrix(dstored), dgain);
}

void refine_singular_vectors(Stream& stream, ConstView stored, const SingularVectors& vectors) {
  const ConstView rows = as_matrix(stored);
  const ScratchSums sums(stream, Sum<math::WeightedRows>::result_shape(Domain::of(rows)));
  Sum<math::WeightedRows>::run(stream, Domain::of(rows), sums.view(), rows, vectors.u);
  Map<math::NarrowSums>::run(stream, Domain::of(vectors.v), sums.view(), vectors.v);
  normalize(stream, vectors.v);
  row_dots(stream, rows, vectors.v, vectors.u);
  normalize(stream, vectors.u);
}

void spectral_norm(Stream& stream, ConstView stored, const SingularVectors& vectors, View sigma,
                   View filter) {
  const ConstView rows = as_matrix(stored);
  row_dots(stream, RowDots(stream, rows, vectors.v).view(), vectors.u, sigma);
  Map<math::SpectralNorm>::run(stream, Domain::of(as_matrix(filter)), rows, sigma,
                               as_matrix(filter));
}

void spectral_norm_backward(Stream& stream, ConstView stored, const SingularVectors& vectors,
                            ConstView sigma, ConstView dfilter, GradView dstored) {
  const ConstView rows = as_matrix(stored);
  const RowDots by_row(stream, rows, as_matrix(dfilter));
  const RowDots along(stream, by_row.view(), {});
  Map<math::SpectralNormGrad>::run(stream, Domain::of(rows), vectors.u, vectors.v, sigma,
                                   along.view(), as_matrix(dfilter), as_matrix(dstored));
}

}  // namespace unet::kernels
