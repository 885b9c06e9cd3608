#include "nn/train/examples.h"

#include <algorithm>
#include "core/format.h"
#include "data/encode/png.h"
#include "data/reduce.h"
#include "kernels/argmax.h"
#include "nn/infer/band.h"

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

/// Shrinking would hide what has been restored.
data::Raster middle_of(const Tensor& image, const Normalization& normalization) {
  const Extent whole = image.extent();
  const Rect part =
      Rect{(whole.h - kLongest) / 2, (whole.w - kLongest) / 2, kLongest, kLongest}.within(whole);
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
  if (model.task == Task::kRestore) {
    const data::Batch batch = loader.next();
    for (const Tensor& image : {batch.images, network.forward(batch.images), batch.targets})
      example.pictures.push_back(middle_of(image, model.normalization));
    return example;
  }

  const Tensor logits = network.forward(loader.next().images);
  const data::Batch small = loader.next(thumbnail_of(model.framing.size));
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
