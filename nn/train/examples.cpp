#include "nn/train/examples.h"

#include <algorithm>
#include "core/format.h"
#include "data/encode/png.h"
#include "data/image/reduce.h"
#include "kernels/argmax.h"
#include "nn/infer/band.h"
#include "nn/ops/resize_nearest.h"
#include "nn/ops/rows.h"
#include "nn/train/plan/share.h"

namespace unet {
namespace {

constexpr int64_t kLongest = 192;

Extent thumbnail_of(Extent size) {
  const int64_t longest = std::max({size.h, size.w, kLongest});
  return {ceil_div(size.h * kLongest, longest), ceil_div(size.w * kLongest, longest)};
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
      .cut(needs(image.bands() ? image.context().communicator().rank() : 0));
}

/// Shrinking would hide what has been restored.
data::Raster middle_of(const Tensor& whole_image, const Normalization& normalization) {
  const Extent whole = whole_image.whole_extent();
  Rect part =
      Rect{(whole.h - kLongest) / 2, (whole.w - kLongest) / 2, kLongest, kLongest}.within(whole);
  const Tensor image = gathered(whole_image, {part.top, part.top + part.h});
  if (image.shape().h == 0) return {};
  part.top = 0;
  return data::resample(*data::rows_of(data::picture_of(image, 0, normalization)), part,
                        part.extent(), data::Filter::triangle());
}

}  // namespace

Example make_example(const Setup& setup, const Network& network, data::Loader& loader,
                     int64_t view) {
  const ModelInfo& model = setup.model;
  data::Request request = setup.valid_views[view];
  request.scored = Rect::all(model.framing.size);
  const data::Item& item = setup.dataset.item(request.item);
  Example example{item.name};
  const Rect in_file = request.window * (setup.dataset.makes_inputs ? model.scale : 1);
  if (model.framing.mode == ResizeMode::kTile)
    example.name += fmt::format(" at x {}, y {}", in_file.left, in_file.top);

  loader.start({model.task == Task::kRestore ? 1 : 2,
                [request](int64_t /*batch*/) { return std::vector{request}; }});
  const auto bands = Share::of(setup, loader.context().communicator(), 1).bands;
  if (model.task == Task::kRestore) {
    const data::Batch batch = loader.stage(bands).all();
    for (const Tensor& image : {batch.images, network.forward(batch.images), batch.targets})
      example.pictures.push_back(middle_of(image, model.normalization));
    return example;
  }

  Tensor logits = network.forward(loader.stage(bands).all().images);
  const Extent thumbnail = thumbnail_of(model.framing.size);
  if (bands) {
    logits =
        resize_nearest(logits, thumbnail, bands->scaled(thumbnail.h, bands->height(), thumbnail.h));
    logits = gathered(logits, {0, thumbnail.h});
    if (logits.shape().h == 0) return example;
  }
  const data::Batch small = loader.next(thumbnail);
  example.pictures.push_back(data::picture_of(small.images, 0, model.normalization));
  if (model.task == Task::kClassify) {
    const std::vector<float> chances = Band{0, {1, 1}, logits, {{1, 1}}}.probabilities();
    const auto most = std::ranges::max_element(chances);
    example.verdict = fmt::format("is {}, taken for {} at {:.0f}%", model.classes[item.label].name,
                                  model.classes[most - chances.begin()].name, 100 * *most);
    return example;
  }
  const Tensor predicted = Tensor::empty(logits.context(), small.labels.shape(), DType::kU8);
  kernels::argmax(logits.context().stream(), logits.view(), predicted.mutable_view());
  example.pictures.push_back(in_colour(small.labels));
  example.pictures.push_back(in_colour(predicted));
  return example;
}

}  // namespace unet
