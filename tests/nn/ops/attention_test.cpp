#include "nn/ops/attention.h"
#include <gtest/gtest.h>
#include <cmath>
#include "core/tape.h"
#include "nn/ops/gram.h"
#include "tests/support/op_case.h"

namespace unet::test {
namespace {

OpCase attention_case(const std::string& name, Shape shape, int64_t channels, int64_t block,
                      double shift = 0) {
  const auto reference = [=](const Arrays& in) {
    const int64_t pixels = shape.extent().pixels();
    Array y{shape.with_channels(channels)};
    for (int64_t j = 0; j < shape.pixels(); ++j) {
      const int64_t first = j / pixels * pixels;
      std::vector<double> shares(pixels);
      double total = 0;
      for (int64_t i = 0; i < pixels; ++i) {
        double score = 0;
        for (int64_t c = 0; c < shape.c; ++c)
          score += in[0].values[(first + i) * shape.c + c] * in[1].values[j * shape.c + c];
        total += shares[i] = std::exp(score);
      }
      for (int64_t i = 0; i < pixels * channels; ++i)
        y.values[j * channels + i % channels] +=
            shares[i / channels] / total * in[2].values[first * channels + i];
    }
    return y;
  };
  return {.name = name,
          .inputs = {{OpInput::kActivation, Array::normal(shape, 1, 0.6, shift)},
                     {OpInput::kActivation, Array::normal(shape, 2, 0.6, shift)},
                     activation(shape.with_channels(channels), 3)},
          .run = [=](const Tensors& in) { return attention(in[0], in[1], in[2], block); },
          .reference = reference,
          .fp32_tolerance = 1e-5};  // A score's error is its share's relative one.
}

OpCase gate_case() {
  const Shape shape{2, 3, 5, 11};
  return {"gate",
          {activation(shape, 1), vector_of(1, 2), activation(shape, 3)},
          [](const Tensors& in) { return gated_sum(in[0], in[1], in[2]); },
          [](const Arrays& in) { return add(in[2], in[0], in[1].values[0]); }};
}

OpCase gram_case(const std::string& name, Shape shape, double deviation) {
  const auto reference = [=](const Arrays& in) {
    return Array::of({shape.n, 1, shape.c, shape.c}, [&](int64_t n, auto, int64_t a, int64_t b) {
      double sum = 0;
      for (int64_t i = 0; i < shape.h * shape.w; ++i)
        sum += in[0].at(n, i / shape.w, i % shape.w, a) * in[0].at(n, i / shape.w, i % shape.w, b);
      return sum / static_cast<double>(shape.h * shape.w * shape.c);
    });
  };
  return {name,
          {{OpInput::kActivation, Array::normal(shape, 1, deviation)}},
          [](const Tensors& in) { return gram(in[0]); },
          reference};
}

UNET_TEST_OP(Products, (std::vector{attention_case("attention_whole", {2, 3, 5, 4}, 11, 0),
                                    attention_case("attention_in_blocks", {2, 9, 11, 3}, 20, 37),
                                    gate_case(), gram_case("gram", {2, 5, 7, 19}, 1),
                                    gram_case("gram_wide", {1, 3, 3, 104}, 1),
                                    gram_case("gram_beyond_fp16", {1, 12, 12, 8}, 2000)}));

TEST(Attention, MemoryGrowsWithThePixels) {
  const auto peak = [](int64_t side) {
    Context context(Device::plan(Backend::kCuda, {.workspace_bytes = 1 << 20}), {Precision::kBf16});
    const auto input = [&](int64_t channels) {
      Tensor x = Tensor::empty(context, {1, side, side, channels}, DType::kBF16);
      x.set_gradient(std::make_shared<Gradient>(Gradient{x.shape(), x.dtype()}));
      return x;
    };
    Tape tape(context);
    const Tensor y = attention(input(48), input(48), input(384));
    tape.backward(y, Tensor::empty(context, y.shape(), y.dtype()));
    return static_cast<double>(context.device().allocator().peak());
  };
  EXPECT_NEAR(peak(800) / peak(400), 4, 0.1);
}

}  // namespace
}  // namespace unet::test
