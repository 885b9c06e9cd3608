#include "nn/models/streamed_tail.h"

#include "core/recompute.h"
#include "kernels/cast.h"

namespace unet {

std::vector<Strip> strips_of(int64_t images, Interval rows, int64_t max) {
  std::vector<Strip> strips;
  if (max >= rows.size() || images == 0) {
    const int64_t count =
        std::max<int64_t>(ceil_div(images, std::max<int64_t>(max / rows.size(), 1)), 1);
    for (int64_t i = 0; i < count; ++i)
      strips.push_back({Interval{0, images}.part(i, count), rows});
    return strips;
  }
  const Interval pairs{rows.first / 2, ceil_div(rows.end, 2)};
  const int64_t count = ceil_div(pairs.size(), std::max<int64_t>(max / 2, 1));
  for (int64_t n = 0; n < images; ++n) {
    for (int64_t i = 0; i < count; ++i) {
      const Interval part = pairs.part(i, count);
      strips.push_back({{n, n + 1}, rows.within({2 * part.first, 2 * part.end})});
    }
  }
  return strips;
}

StreamedTail::StreamedTail(const Streamable& network, const Tensor& images, int64_t strip_rows)
    : StreamedTail(network, images, strip_rows, network.body(images)) {}

StreamedTail::StreamedTail(const Streamable& network, const Tensor& images, int64_t strip_rows,
                           const Tensor& features)
    : network_(network),
      like_(images),
      resize_{2 * features.whole_extent().h, images.whole_extent().h},
      images_(images, [&](int rank) { return image_rows(images.partition()->of(rank)); }),
      features_(features, [&](int rank) { return feature_rows(images.partition()->of(rank)); }),
      strips_(strips_of(images.shape().n, images.rows(), strip_rows)) {}

Interval StreamedTail::image_rows(Interval output) const {
  const int64_t reach = network_.tail_reach();
  return Interval{output.first - reach, output.end + reach}.within({0, resize_.out_height});
}

Interval StreamedTail::feature_rows(Interval output) const {
  const Interval doubled = resize_.reach(image_rows(output));
  return {doubled.first / 2, ceil_div(doubled.end, 2)};
}

Tensor StreamedTail::operator()(size_t index) const {
  Context& context = like_.context();
  const ModeScope mode(context, index == 0 ? context.mode() : repeating(context.mode()));
  const auto& [images, rows] = strips_[index];
  const Interval wide = image_rows(rows);
  const Interval deep = feature_rows(rows);
  Tensor features = features_.cut({images, deep});
  const Tensor output =
      network_.tail(std::move(features), images_.cut({images, wide}),
                    {resize_.in_height, resize_.out_height, 2 * deep.first, wide.first});
  return WithHalo(output).cut(rows.from(wide.first));
}

Tensor StreamedTail::whole() const {
  Context& context = like_.context();
  const auto forward = [&] {
    Tensor output =
        Tensor::empty(context, like_.shape().with_channels(network_.out_channels()), like_.dtype())
            .with_partition(like_.partition());
    for (size_t index = 0; index < strips_.size(); ++index) {
      const Tensor part = (*this)(index);
      kernels::cast(context.stream(), part.view(), view_of(output, strips_[index]).mutable_view());
    }
    return output;
  };
  return as_one_op(context, forward, [self = *this, &context](const Tensor& output_grad) {
    for (size_t index = 0; index < self.strips_.size(); ++index) {
      Tape tape(context);
      Tape::seed(self(index),
                 view_of(output_grad.with_partition(self.like_.partition()), self.strips_[index]));
      tape.backward();
    }
  });
}

}  // namespace unet
