// A network, a loss and a metric of one's own, with all else from libunet:
//   own_network DATA --devices 0,1 --out RUN
//   own_network predict RUN photos --out masks

#include <unet/nn.h>
#include <unet/program.h>

#include <algorithm>
#include <string_view>

namespace {

using namespace unet;

/// A U-Net of one level.
class Small final : public Network {
 public:
  Small(int64_t bands, int64_t classes)
      : in_(*this, "in", {bands, 16}),
        down_(*this, "down",
              {.in_channels = 16, .out_channels = 32, .stride = 2, .bias = std::nullopt}),
        norm_(*this, "norm", {32}),
        up_(*this, "up", {32, 64}),
        head_(*this, "head", {32, classes}) {}

  Tensor forward(const Tensor& images) const override {
    const Tensor skip = in_(images, Finish{.relu = true});
    const Tensor deep = norm_(down_(skip), Finish{.relu = true});
    const Tensor up = pixel_shuffle(up_(deep, Finish{.relu = true}));
    return head_(concat(resize_like(up, skip), skip));
  }

 private:
  Child<Conv> in_, down_;
  Child<BatchNorm> norm_;
  Child<Conv> up_, head_;
};

/// Cross-entropy, and a penalty that keeps the logits small. Each term divides by the count of the
/// whole batch's pixels, so the ranks' values add up to the batch's.
Tensor modest_loss(const Tensor& logits, const Truth& truth) {
  const Tensor zeros = Tensor::zeros(logits.context(), logits.shape(), logits.dtype());
  return add_losses(
      cross_entropy(logits, truth.labels, truth.count),
      distance(logits, zeros, {.squared = true, .factor = 1e-4F}, truth.labels, truth.count));
}

double worst_recall(const ConfusionMatrix& matrix) {
  double worst = 1;
  for (int64_t c = 0; c < matrix.classes; ++c) {
    if (matrix.true_pixels(c) > 0)
      worst = std::min(
          worst, static_cast<double>(matrix.at(c, c)) / static_cast<double>(matrix.true_pixels(c)));
  }
  return worst;
}

}  // namespace

int main(int argc, char** argv) {
  const Recipe recipe{
      .network = {"small", [](int64_t bands,
                              int64_t classes) { return std::make_unique<Small>(bands, classes); }},
      .loss = modest_loss,
      .metrics = {{"worst_recall", worst_recall}}};

  const std::string_view verb = argc > 1 ? argv[1] : "";
  if (verb == "predict") return predict_main(argc - 1, argv + 1, recipe);
  if (verb == "eval") return eval_main(argc - 1, argv + 1, recipe);
  return train_main(argc, argv, recipe);
}
