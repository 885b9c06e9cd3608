// A model, a training loop and two ranks: it learns which points lie inside a circle.
//   own_loop [DEVICES]      such as 0,1; by default cpu,cpu

#include <unet/train.h>

using namespace unet;

struct Mlp : Module {
  Child<Linear> hidden{*this, "hidden", {2, 32}}, out{*this, "out", {32, 2}};
  Tensor forward(const Tensor& x) const { return out(relu(hidden(x))); }
};

int main(int argc, char** argv) {
  return run_ranks(argc, argv, {.devices = argc > 1 ? argv[1] : "cpu,cpu"}, [](Rank& rank) {
    const Mlp model;
    ParameterStore store(rank.context(), model);
    initialize(store, /*seed=*/42);
    const Adam adam(store);
    Stepper stepper(store, adam, {.max_grad_norm = 1});
    InputBuffer inputs(rank.context()), targets(rank.context());

    const int steps = 300;
    const Interval mine = rank.shard(64);  // Of each batch's samples.
    for (int step = 0; step < steps; ++step) {
      std::vector<float> points;
      std::vector<int64_t> inside;
      for (int64_t i = mine.first; i < mine.end; ++i) {
        const Random random = Random(step).fork(i);
        const float x = random.normal(0), y = random.normal(1);
        points.insert(points.end(), {x, y});
        inside.push_back(x * x + y * y < 1.4F ? 1 : 0);
      }
      const Tensor x = inputs.upload({mine.size(), 1, 1, 2}, points);
      const Tensor y = targets.upload({mine.size(), 1, 1, 1}, inside);
      stepper.step(OneCycle{{0.05}}.at(step, steps),
                   [&] { return cross_entropy(model.forward(x), y, count_labelled(y)); });
    }
    const std::vector<double> losses = stepper.take_losses();
    rank.log(fmt::format("the loss fell from {:.4f} to {:.4f}", losses.front(), losses.back()));
    rank.on_root([&] { save_safetensors("mlp.safetensors", state_dict(store)); });
  });
}
