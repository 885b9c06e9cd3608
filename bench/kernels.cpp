#include <vector>

#include "bench/suite.h"
#include "core/tape.h"
#include "kernels/adam.h"
#include "kernels/argmax.h"
#include "kernels/blend.h"
#include "kernels/cast.h"
#include "kernels/copy_samples.h"
#include "kernels/image_quality.h"
#include "kernels/step_status.h"
#include "kernels/upscale.h"
#include "nn/losses/cross_entropy.h"
#include "nn/losses/dice.h"
#include "nn/losses/distance.h"
#include "nn/metrics/confusion.h"
#include "nn/ops/attention.h"
#include "nn/ops/bias.h"
#include "nn/ops/concat.h"
#include "nn/ops/dropout.h"
#include "nn/ops/filter_norm.h"
#include "nn/ops/gram.h"
#include "nn/ops/join.h"
#include "nn/ops/max_pool.h"
#include "nn/ops/pixel_shuffle.h"
#include "nn/ops/pools.h"
#include "nn/ops/resize_nearest.h"

namespace unet::bench {
namespace {

using In = Inputs;

Operand floats(Shape shape) { return {shape, DType::kF32}; }
Operand floats(int64_t length) { return floats(Shape::vector(length)); }

void add_kernel(const Suite& suite, const std::string& name, const std::vector<Operand>& operands,
                const std::function<void(const In&)>& run) {
  suite.add(name, [=, &suite]() -> Job {
    In in;
    in.reserve(operands.size());
    for (const auto& [shape, dtype] : operands)
      in.push_back(suite.tensor(shape, dtype.value_or(suite.context().activation_dtype())));
    return [in, run] { run(in); };
  });
}

void add_layers(const Suite& s) {
  const Operand counter{Shape::vector(1), DType::kI64};
  const auto norm = [](const In& in) {
    return BatchNormOperands{in[1], in[2], in[3], in[4], in[5]};
  };
  const auto with_norm = [&](Shape x, const std::vector<Operand>& more) {
    std::vector<Operand> all{{x}, floats(x.c), floats(x.c), floats(x.c), floats(x.c), counter};
    all.insert(all.end(), more.begin(), more.end());
    return all;
  };
  add_op(s, "bias_relu", {{s.map(1, 99)}, floats(99)},
         [](const In& in) { return add_bias(in[0], in[1], true); });
  add_op(s, "batch_norm_relu", with_norm(s.map(2, 64), {}),
         [=](const In& in) { return batch_norm(in[0], norm(in), {.relu = true}); });
  add_op(s, "batch_norm_residual", with_norm(s.map(4, 64), {{s.map(4, 64)}}), [=](const In& in) {
    return batch_norm(in[0], norm(in), {in[6], true});
  });
  for (const bool blurs : {false, true}) {
    add_op(s, blurs ? "join_skip_blurred" : "join_skip",
           with_norm(s.map(2, 64), {{s.map(4, 512)}, floats(512)}), [=](const In& in) {
             const BatchNormOperands operands = norm(in);
             return join({in[6], in[7], blurs}, in[0], &operands);
           });
  }
  add_op(s, "join_image", {{s.map(2, 384)}, floats(384), {s.map(1, 3)}}, [](const In& in) {
    return join({in[0], in[1]}, in[2].detached());
  });
  add_op(s, "pixel_shuffle", {{s.map(2, 384)}}, [](const In& in) { return pixel_shuffle(in[0]); });
  add_op(s, "concat", {{s.map(1, 96)}, {s.map(1, 3)}},
         [](const In& in) { return concat(in[0], in[1]); });
  add_op(s, "blur", {{s.map(2, 128)}}, [](const In& in) { return blur(in[0]); });
  add_op(s, "resize_nearest", {{s.map(1, 96)}}, [](const In& in) {
    return resize_nearest(in[0], {in[0].shape().h - 1, in[0].shape().w - 1});
  });
  add_op(s, "max_pool", {{s.map(2, 64)}},
         [](const In& in) { return max_pool(in[0], kernels::Window::same(3, 2)); });
  add_op(s, "global_pool", {{s.map(32, 512)}}, [](const In& in) { return global_pool(in[0]); });
  add_op(s, "dropout",
         {{s.map(1, 1024).with_extent({1, 1})}, {Shape::vector(s.map(1, 1).n), DType::kI64}},
         [](const In& in) { return dropout(in[0], in[1], {0.5}); });
  add_op(s, "attention", {{s.map(8, 48)}, {s.map(8, 48)}, {s.map(8, 384)}},
         [](const In& in) { return attention(in[0], in[1], in[2]); });
  add_op(s, "gated_sum", {{s.map(8, 384)}, floats(1), {s.map(8, 384)}},
         [](const In& in) { return gated_sum(in[0], in[1], in[2]); });
  const Shape filter{1024, 3, 3, 512};
  add_op(s, "weight_norm", {{filter}, floats(filter), floats(1024)}, [](const In& in) {
    return weight_norm({in[0], in[1]}, in[2]);
  });
  add_op(s, "spectral_norm",
         {{filter}, floats(filter), floats(1024), floats(filter.h * filter.w * filter.c)},
         [](const In& in) {
           return spectral_norm({in[0], in[1]}, in[2], in[3]);
         });
}

void add_losses_and_optimiser(const Suite& s) {
  Stream& stream = s.context().stream();
  const Operand logits{s.map(1, kClasses)};
  const Operand labels{s.map(1, 1), DType::kU8};
  add_op(s, "cross_entropy", {logits, labels},
         [](const In& in) { return cross_entropy(in[0], in[1], count_labelled(in[1])); });
  add_kernel(s, "cross_entropy/fused", {logits, labels, floats(1)}, [](const In& in) {
    seed_cross_entropy(in[0], in[1], count_labelled(in[1]), {}, false, in[2]);
  });
  add_op(s, "dice", {logits, labels, floats(kClasses)},
         [](const In& in) { return dice_loss(in[0], in[1], in[2], 1); });
  add_op(s, "distance", {{s.map(1, 3)}, {s.map(1, 3)}},
         [](const In& in) { return distance(in[0], in[1].detached(), {}); });
  add_op(s, "gram", {{s.map(4, 256)}}, [](const In& in) { return gram(in[0]); });

  const Operand flat =
      floats(Shape::matrix(41'222'168 / kernels::kParameterChunk, kernels::kParameterChunk));
  const Operand status{kernels::StepStatus::kShape, DType::kF64};
  add_kernel(s, "overflow_check",
             {floats(1), flat, {kernels::ControlFlags::kShape, DType::kF64}, status},
             [&](const In& in) {
               kernels::gather_status(stream, in[0].view(), in[1].view(), in[2].view(),
                                      in[3].mutable_view());
             });
  add_kernel(s, "cast", {flat, {flat.shape}},
             [&](const In& in) { kernels::cast(stream, in[0].view(), in[1].mutable_view()); });
  add_kernel(s, "adam",
             {flat,
              {flat.shape},
              flat,
              flat,
              {Shape::vector(1), DType::kI64},
              {Shape::vector(flat.shape.w), DType::kU8},
              flat,
              {kernels::StepSettings::kShape, DType::kF64},
              floats(1),
              status},
             [&](const In& in) {
               const View halves = in[1].dtype() == DType::kF32 ? View() : in[1].mutable_view();
               kernels::adam(stream,
                             {in[0].mutable_view(), halves, in[6].view(), in[5].view(),
                              in[7].view(), in[9].view(), in[8].view()},
                             {in[2].mutable_view(), in[3].mutable_view(), in[4].mutable_view()});
             });
}

void add_prediction(const Suite& s) {
  Stream& stream = s.context().stream();
  const Shape logits = s.map(1, kClasses);
  const Shape tile = logits.with_batch(1);
  const Operand labels{s.map(1, 1), DType::kU8};
  const Operand levels = floats(s.map(1, 3));
  add_kernel(s, "argmax", {{logits}, labels},
             [&](const In& in) { kernels::argmax(stream, in[0].view(), in[1].mutable_view()); });
  add_kernel(s, "probabilities", {{logits}, floats(logits)}, [&](const In& in) {
    kernels::probabilities(stream, in[0].view(), {in[0].extent()}, in[1].mutable_view());
  });
  add_kernel(s, "confusion", {{logits}, labels},
             [](const In& in) { ConfusionCounter(in[0].context(), kClasses).add(in[0], in[1]); });
  add_kernel(s, "flip", {{logits}, {logits}}, [&](const In& in) {
    kernels::flip(stream, in[0].view(), {.horizontal = true}, 1,
                  {in[1].mutable_view(), GradMode::kOverwrite});
  });
  add_kernel(s, "blend", {{tile}, floats(tile)}, [&stream, tile](const In& in) {
    kernels::blend(stream, in[0].view(), {tile.h, tile.h, tile.h}, {tile.w, tile.w, tile.w}, 0, 0,
                   in[1].mutable_view());
  });
  add_kernel(s, "upscale", {floats(s.map(2, 3)), levels}, [&](const In& in) {
    kernels::upscale(stream, in[0].view(), {}, in[1].mutable_view());
  });
  add_kernel(s, "likeness",
             {floats(tile.with_channels(3)),
              floats(tile.with_channels(3)),
              {kernels::image_quality_shape(3), DType::kF64}},
             [&](const In& in) {
               kernels::image_quality(stream, in[0].view(), in[1].view(), Rect::all(in[0].extent()),
                                      in[2].mutable_view());
             });
  const bool on_gpu = s.context().device().backend() == Backend::kCuda;
  add_kernel(s, "copy_samples", {{levels.shape, DType::kU8}, levels},
             [&stream, on_gpu](const In& in) {
               kernels::copy_samples(stream, kernels::Samples::of(in[0].view(), on_gpu),
                                     kernels::Samples::of(in[1].view(), on_gpu));
             });
}

}  // namespace

void add_op(const Suite& suite, const std::string& name, const std::vector<Operand>& operands,
            const std::function<Tensor(const In&)>& op) {
  Context& context = suite.context();
  add_kernel(suite, name + "/forward", operands, [op, &context](const In& in) {
    const ModeScope training(context, Mode::kTrain);
    op(in);
  });
  add_kernel(suite, name + "/forward_and_backward", operands, [op, &context](const In& in) {
    const ModeScope training(context, Mode::kTrain);
    Tape tape(context);
    const Tensor output = op(in);
    tape.backward(output, Tensor::zeros(context, output.shape(), output.dtype()));
    for (const Tensor& input : in) input.gradient()->written = false;
  });
}

void add_kernels(const Suite& suite) {
  add_layers(suite);
  add_losses_and_optimiser(suite);
  add_prediction(suite);
}

}  // namespace unet::bench
