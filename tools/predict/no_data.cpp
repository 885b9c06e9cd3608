#include <algorithm>
#include <cmath>
#include <utility>

#include "core/image/labels.h"
#include "data/image/canvas.h"
#include "tools/predict/inference.h"

namespace unet::tools {
namespace {

class NoDataMarker final : public Receiver {
 public:
  NoDataMarker(std::unique_ptr<Receiver> receiver, data::Rows no_data, OutputSpec output)
      : receiver_(std::move(receiver)), no_data_(std::move(no_data)), output_(output) {}

  void take(const Piece& predicted) override {
    Piece piece = predicted;
    for (int64_t y = 0; y < piece.extent.h; ++y) {
      const auto* row = reinterpret_cast<const uint8_t*>(no_data_->next_row());
      piece.no_data.insert(piece.no_data.end(), row, row + piece.extent.w);
    }
    const int64_t pixels = piece.extent.pixels();
    const int64_t channels = std::ssize(piece.labels) / pixels;
    const int64_t layers = std::ssize(piece.decisions) / pixels;
    const int64_t level_bytes = std::ssize(piece.levels.pixels) / pixels;
    for (int64_t i = 0; i < pixels; ++i) {
      if (piece.no_data[i] == 0) continue;
      std::fill_n(piece.labels.begin() + i * channels, channels,
                  output_.is_multilabel() ? 0 : kIgnoredLabel);
      std::fill_n(piece.decisions.begin() + i * layers, layers,
                  Decision{.state = Decision::kNoData});
      std::fill_n(piece.levels.pixels.begin() + i * level_bytes, level_bytes, std::byte{});
      for (int64_t at = i; at < std::ssize(piece.probabilities); at += pixels)
        piece.probabilities[at] = NAN;
    }
    receiver_->take(piece);
  }

 private:
  std::unique_ptr<Receiver> receiver_;
  data::Rows no_data_;
  OutputSpec output_;
};

}  // namespace

std::unique_ptr<Receiver> with_no_data(std::unique_ptr<Receiver> receiver, data::Rows no_data,
                                       int64_t scale, OutputSpec output) {
  const Extent extent = no_data->info().extent * scale;
  return std::make_unique<NoDataMarker>(std::move(receiver),
                                        data::scaled(std::move(no_data), extent), output);
}

}  // namespace unet::tools
