#include "data/load/requests.h"

#include <algorithm>

#include "data/image/canvas.h"

namespace unet::data {
namespace {

/// Of tiles, those that are put on a class, each class alike. The rest fall anywhere, which keeps
/// the network from expecting a rare class in every view.
constexpr double kShareOnClasses = 0.5;

int64_t below(int64_t count, double share) {
  return static_cast<int64_t>(share * static_cast<double>(count));
}

/// The start of a tile that has `position` at `share` of its length, or as near as the image
/// allows.
int64_t start_around(int64_t position, double share, int64_t tile, int64_t length) {
  return std::clamp(position - below(tile, share), std::min<int64_t>(length - tile, 0),
                    std::max<int64_t>(length - tile, 0));
}

struct Span {
  int64_t start;
  int64_t first_scored;  ///< From the start.
  int64_t scored;
};

/// Neighbours part their overlap in its middle.
std::vector<Span> tile_spans(int64_t length, int64_t tile) {
  const std::vector<int64_t> starts = tile_starts(length, tile);
  std::vector<Span> spans;
  for (int64_t i = 0, first = 0; i < std::ssize(starts); ++i) {
    const int64_t last =
        i + 1 < std::ssize(starts) ? (starts[i] + tile + starts[i + 1]) / 2 : length;
    spans.push_back({starts[i], first - starts[i], last - first});
    first = last;
  }
  return spans;
}

uint64_t fixed_item_seed(const Item& item, const Rect& window) {
  return Random(0).fork(item.name).fork(window.top).fork(window.left).bits(0);
}

}  // namespace

Request central_request(const Dataset& dataset, int64_t item) {
  const Framing& framing = dataset.stats.framing;
  return {item,
          Canvas(dataset.item(item).extent, framing).centre(),
          Rect::all(framing.size),
          {},
          fixed_item_seed(dataset.item(item), {})};
}

std::vector<Request> validation_requests(const Dataset& dataset) {
  const auto& [size, mode] = dataset.stats.framing;
  std::vector<Request> requests;
  if (!dataset.stats.scores_validation) return requests;
  for (int64_t item = std::ssize(dataset.train); item < dataset.size(); ++item) {
    if (mode != ResizeMode::kTile) {
      requests.push_back(central_request(dataset, item));
      continue;
    }
    const Extent image = dataset.item(item).extent;
    for (const Span& rows : tile_spans(image.h, size.h)) {
      for (const Span& columns : tile_spans(image.w, size.w)) {
        requests.push_back(
            {item,
             {rows.start, columns.start, size.h, size.w},
             {rows.first_scored, columns.first_scored, rows.scored, columns.scored}});
        requests.back().item_seed = fixed_item_seed(dataset.item(item), requests.back().window);
      }
    }
  }
  return requests;
}

TrainingDraws::TrainingDraws(const Dataset& dataset, const AugmentationSet& augmentations)
    : dataset_(dataset), augmentations_(augmentations), count_(std::ssize(dataset.train)) {
  const DatasetStats& stats = dataset.stats;
  if (stats.framing.mode != ResizeMode::kTile) return;
  int64_t pixels = 0;
  for (const Item& item : dataset.train)
    pixels_through_.push_back(pixels +=
                              std::max(item.extent.pixels(), stats.framing.size.pixels()));
  count_ = ceil_div(pixels, stats.framing.size.pixels());
  for (int64_t index = 0; index < std::ssize(stats.places); ++index) {
    if (!stats.places[index].empty()) present_classes_.push_back(index);
  }
}

Request TrainingDraws::request(int64_t index, const Random& random) const {
  const Framing& framing = dataset_.stats.framing;
  const Random rng = random.fork("window");
  Request request = framing.mode == ResizeMode::kTile
                        ? tile(index, rng)
                        : Request{index, Canvas(dataset_.train[index].extent, framing)
                                             .window(rng.uniform(0), rng.uniform(1))};
  request.scored = Rect::all(framing.size);
  if (augmentations_.any())
    request.augmentation =
        AugmentationDraw::of(augmentations_, random).compose(dataset_.stats.network_size());
  request.item_seed = random.fork("luck").bits(0);
  return request;
}

Request TrainingDraws::tile(int64_t index, const Random& random) const {
  Place place;
  if (!present_classes_.empty() && random.uniform(0) < kShareOnClasses) {
    const std::vector<Place>& places =
        dataset_.stats.places[present_classes_[random.bits(1) % present_classes_.size()]];
    place = places[random.bits(2) % places.size()];
  } else {
    const int64_t pixel =
        below(pixels_through_.back(),
              (static_cast<double>(index) + random.uniform(1)) / static_cast<double>(count_));
    place.item = std::upper_bound(pixels_through_.begin(), pixels_through_.end() - 1, pixel) -
                 pixels_through_.begin();
    place.pixel = below(dataset_.train[place.item].extent.pixels(), random.uniform(2));
  }
  const Extent image = dataset_.train[place.item].extent;
  const Extent size = dataset_.stats.framing.size;
  return {
      place.item,
      {start_around(place.pixel / image.w, random.uniform(3), size.h, image.h),
       start_around(place.pixel % image.w, random.uniform(4), size.w, image.w), size.h, size.w}};
}

}  // namespace unet::data
