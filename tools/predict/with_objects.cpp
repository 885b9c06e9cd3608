#include <utility>

#include "nn/objects/object_finder.h"
#include "tools/predict/inference.h"

namespace unet::tools {
namespace {

class ObjectPass final : public Receiver {
 public:
  ObjectPass(std::unique_ptr<Receiver> receiver, Extent extent, const ModelInfo& model,
             const ObjectOptions& options)
      : receiver_(std::move(receiver)),
        finder_(extent, model.decision_rule(options.threshold), model.outputs()),
        min_area_(options.min_area) {}

  void take(const Piece& piece) override {
    receiver_->take(piece);
    finder_.add_rows(piece.decisions);
    if (!finder_.has_all_rows()) return;

    const ObjectMap objects = finder_.finish(min_area_);
    Piece row{.extent = {1, objects.extent.w},
              .labels = std::vector<uint8_t>(objects.extent.w * objects.layers.size())};
    for (int64_t y = 0; y < objects.extent.h; ++y) {
      row.no_data.assign(piece.no_data.empty() ? 0 : objects.extent.w, 0);
      objects.draw_labels(y, row.labels, row.no_data);
      receiver_->take(row);
    }
    receiver_->take_objects(objects);
  }

 private:
  std::unique_ptr<Receiver> receiver_;
  ObjectFinder finder_;
  int64_t min_area_;
};

}  // namespace

std::unique_ptr<Receiver> with_objects(std::unique_ptr<Receiver> receiver, Extent extent,
                                       const ModelInfo& model, const ObjectOptions& options) {
  return std::make_unique<ObjectPass>(std::move(receiver), extent, model, options);
}

}  // namespace unet::tools
