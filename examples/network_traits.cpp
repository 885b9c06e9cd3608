// A network of one's own that says what it allows. The planner then recomputes it when memory is
// short, a GPU replays its step as a CUDA graph, and it is exported to ONNX:
//   network_traits DATA --memory-limit 2GiB --out RUN
//   network_traits export RUN --onnx model.onnx

#include <unet/nn.h>
#include <unet/program.h>

#include <deque>
#include <string>
#include <string_view>

namespace {

using namespace unet;

class Residual : public Module {
 public:
  struct Options {
    int64_t channels;
  };

  explicit Residual(const Options& options)
      : conv1_(*this, "conv1", {options.channels, options.channels}),
        conv2_(*this, "conv2", {options.channels, options.channels}),
        norm_(*this, "norm", {.channels = options.channels, .gamma_init = 0}) {}

  Tensor forward(const Tensor& x) const {
    return norm_(conv2_(conv1_(x, Finish{.relu = true})), Finish{.residual = x, .relu = true});
  }

 private:
  Child<Conv> conv1_, conv2_;
  Child<BatchNorm> norm_;
};

/// Residual blocks at half of the resolution.
class Deep final : public Network {
 public:
  Deep(int64_t bands, int64_t classes)
      : stem_(*this, "stem", {.in_channels = bands, .out_channels = 16, .stride = 2}),
        head_(*this, "head", {16, classes}) {
    for (int i = 0; i < 4; ++i)
      blocks_.emplace_back(*this, "blocks." + std::to_string(i), Residual::Options{16});
  }

  ModelTraits traits() const override {
    return {.recomputable = SetOf<Recomputed>::of({Recomputed::kEncoder}), .capturable = true};
  }

  Tensor forward(const Tensor& images) const override {
    Tensor x = stem_(images, Finish{.relu = true});
    for (const Child<Residual>& block : blocks_)
      x = recomputable(Recomputed::kEncoder, std::cref(block), x);
    return resize_like(head_(x), images);
  }

 private:
  Child<Conv> stem_, head_;
  std::deque<Child<Residual>> blocks_;
};

std::unique_ptr<Network> make(int64_t bands, int64_t classes) {
  return std::make_unique<Deep>(bands, classes);
}

}  // namespace

int main(int argc, char** argv) {
  const Recipe recipe{.network = {"deep", make}};
  const std::string_view verb = argc > 1 ? argv[1] : "";
  if (verb == "export") return export_main(argc - 1, argv + 1, recipe);
  if (verb == "predict") return predict_main(argc - 1, argv + 1, recipe);
  return train_main(argc, argv, recipe);
}
