#include "nn/train/examples.h"

#include <algorithm>
#include "core/format.h"
#include "data/encode/png.h"
#include "data/image/reduce.h"
#include "kernels/argmax.h"
#include "nn/infer/output_rows.h"
#include "nn/ops/resize_nearest.h"
#include "nn/ops/rows.h"
#include "nn/train/plan/shard.h"

namespace unet {
namespace {

constexpr int64_t kMaxLength = 192;

Extent thumbnail_of(Extent size) {
  const int64_t longest = std::max({size.h, size.w, kMaxLength});
  return {ceil_div(size.h * kMaxLength, longest), ceil_div(size.w * kMaxLength, longest)};
}

data::Raster in_colour(const Tensor& labels) {
  data::Raster picture = data::Raster::of(labels.extent(), 1, labels.read<uint8_t>());
  picture.info.palette = data::class_palette();
  return picture;
}

/// These rows of an image on the first rank that has a share of it, and none on the others.
Tensor gathered(const Tensor& image, Interval rows) {
  const auto needs = [&](int rank) { return rank == 0 ? rows : Interval{}; };
  return WithHalo(image, needs)
      .cut(needs(image.partition() ? image.context().communicator().rank() : 0));
}

/// Shrinking would hide what has been restored.
data::Raster middle_of(const Tensor& whole_image, const Normalization& normalization) {
  const Extent whole = whole_image.whole_extent();
  Rect part =
      Rect{(whole.h - kMaxLength) / 2, (whole.w - kMaxLength) / 2, kMaxLength, kMaxLength}.within(
          whole);
  const Tensor image = gathered(whole_image, {part.top, part.top + part.h});
  if (image.shape().h == 0) return {};
  part.top = 0;
  return data::resample(*data::rows_of(data::picture_of(image, 0, normalization)), part,
                        part.extent(), data::Filter::triangle());
}

}  // namespace

Example make_example(const RunConfig& config, const Network& network, data::Loader& loader,
                     int64_t view) {
  const ModelInfo& model = config.model;
  data::Request request = config.valid_views[view];
  request.scored = Rect::all(model.framing.size);
  const data::Item& item = config.dataset.item(request.item);
  Example example{item.name};
  const Rect in_file = request.window * (config.dataset.makes_inputs ? model.scale : 1);
  if (model.framing.mode == ResizeMode::kTile)
    example.name += fmt::format(" at x {}, y {}", in_file.left, in_file.top);

  loader.start({model.task == Task::kRestore ? 1 : 2,
                [request](int64_t /*batch*/) { return std::vector{request}; }});
  const auto partition = Shard::of(config, loader.context().communicator(), 1).partition;
  if (model.task == Task::kRestore) {
    const data::Batch batch = loader.stage(partition).all();
    for (const Tensor& image : {batch.images, network.forward(batch.images), batch.targets})
      example.pictures.push_back(middle_of(image, model.normalization));
    return example;
  }

  Tensor logits = network.forward(loader.stage(partition).all().images);
  const Extent thumbnail = thumbnail_of(model.framing.size);
  if (partition) {
    logits = resize_nearest(logits, thumbnail,
                            partition->scaled(thumbnail.h, partition->height(), thumbnail.h));
    logits = gathered(logits, {0, thumbnail.h});
    if (logits.shape().h == 0) return example;
  }
  const data::Batch small = loader.next(thumbnail);
  example.pictures.push_back(data::picture_of(small.images, 0, model.normalization));
  if (model.task == Task::kClassify) {
    const std::vector<float> chances = OutputRows{0, {1, 1}, logits, {{1, 1}}}.probabilities();
    const auto max = std::ranges::max_element(chances);
    example.caption = fmt::format("is {}, taken for {} at {:.0f}%", model.classes[item.label].name,
                                  model.classes[max - chances.begin()].name, 100 * *max);
    return example;
  }
  const Tensor predicted = Tensor::empty(logits.context(), small.labels.shape(), DType::kU8);
  kernels::argmax(logits.context().stream(), logits.view(), predicted.mutable_view());
  example.pictures.push_back(in_colour(small.labels));
  example.pictures.push_back(in_colour(predicted));
  return example;
}

}  // namespace unet
