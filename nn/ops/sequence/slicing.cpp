#include "nn/ops/sequence/slicing.h"

#include <array>
#include <span>

#include "core/op.h"
#include "kernels/sequence/shift.h"

namespace unet {
namespace {

using kernels::Offset;

int64_t& size_along(Shape& shape, Axis axis) {
  return *std::array{&shape.n, &shape.h, &shape.w, &shape.c}[static_cast<size_t>(axis)];
}

Shape resized(Shape shape, Axis axis, int64_t length) {
  size_along(shape, axis) = length;
  return shape;
}

int64_t length_of(const Tensor& x, Axis axis) {
  Shape shape = x.shape();
  return size_along(shape, axis);
}

Offset offset_along(Axis axis, int64_t distance) {
  const Shape steps = resized({0, 0, 0, 0}, axis, distance);
  return {steps.n, steps.h, steps.w, steps.c};
}

Tensor cat_two(const Tensor& a, const Tensor& b, Axis axis) {
  const Op op("cat", {a, b});
  op.require(b.defined(), "an input is undefined");
  op.require(!a.partition(), "it does not take shards of rows");
  op.expect("a further input", b, resized(a.shape(), axis, length_of(b, axis)), a.dtype());
  const Offset second = offset_along(axis, length_of(a, axis));

  Tensor y = op.output(resized(a.shape(), axis, length_of(a, axis) + length_of(b, axis)));
  kernels::shift(op.stream(), a.view(), {}, {y.mutable_view(), GradMode::kOverwrite});
  kernels::shift(op.stream(), b.view(), -second, {y.mutable_view(), GradMode::kAdd});

  op.on_backward(y, [second](Backward& pass) {
    kernels::shift(pass.stream(), pass.output_grad(), {}, pass.input_grad(0));
    kernels::shift(pass.stream(), pass.output_grad(), second, pass.input_grad(1));
  });
  return y;
}

/// By halves, so that many tensors are each copied only a few times.
Tensor cat_all(std::span<const Tensor> tensors, Axis axis) {
  if (tensors.size() == 1) return tensors[0];
  const Tensor first = cat_all(tensors.first(tensors.size() / 2), axis);
  return cat_two(first, cat_all(tensors.subspan(tensors.size() / 2), axis), axis);
}

}  // namespace

Tensor narrow(const Tensor& x, Axis axis, int64_t start, int64_t length) {
  const Op op("narrow", {x});
  op.require(!x.partition(), "it does not take shards of rows");
  op.require(start >= 0 && length >= 0 && start + length <= length_of(x, axis),
             "{} entries from {} on do not fit in axis {} of {}", length, start,
             static_cast<int>(axis), x.shape());
  const Offset first = offset_along(axis, start);

  Tensor y = op.output(resized(x.shape(), axis, length));
  kernels::shift(op.stream(), x.view(), first, {y.mutable_view(), GradMode::kOverwrite});

  op.on_backward(y, [first](Backward& pass) {
    kernels::shift(pass.stream(), pass.output_grad(), -first, pass.input_grad(0));
  });
  return y;
}

Tensor cat(const std::vector<Tensor>& tensors, Axis axis) {
  if (tensors.empty()) throw Error("cat: there are no tensors to join");
  return cat_all(tensors, axis);
}

}  // namespace unet
