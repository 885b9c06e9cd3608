#include "nn/ops/sequence/embedding.h"

#include <cmath>

#include "core/tape.h"
#include "nn/layers/tensor_io.h"
#include "tests/support/op_case.h"

namespace unet::test {
namespace {

constexpr int64_t kRows = 13;
constexpr Shape kTable{kRows, 1, 1, 11};

/// With many ids, each row is read often; with few, most rows are not read at all.
OpCase embedding_case(const std::string& name, Shape shape) {
  std::vector<int64_t> ids(shape.pixels());
  for (int64_t i = 0; i < shape.pixels(); ++i) ids[i] = (i * i + i / 3) % kRows;
  return {name,
          {{OpInput::kFilter, Array::normal(kTable, 1)}},
          [=](const Tensors& in) {
            return embedding(to_tensor(in[0].context(), shape, ids), in[0], kRows);
          },
          [=](const Arrays& in) {
            return Array::of(shape.with_channels(kTable.c), [&](auto n, auto, auto t, auto c) {
              return in[0].at(ids[n * shape.w + t], 0, 0, c);
            });
          }};
}

UNET_TEST_OP(Embedding, (std::vector{embedding_case("many", {3, 1, 50, 1}),
                                     embedding_case("few", {2, 1, 1, 1})}));

class EmbeddingIds : public OnTarget {
 protected:
  Tensor look_up(const std::vector<int64_t>& ids, int64_t padding = -1) {
    return embedding(to_tensor(context(), {1, 1, std::ssize(ids), 1}, ids), table, kRows, padding);
  }

  Tensor table = upload(context(), Array::of(kTable, [](auto n, auto...) { return n + 1; }),
                        context().activation_dtype(), padded(kRows));
};
UNET_TEST_ON(EmbeddingIds, dtype_targets());

TEST_P(EmbeddingIds, ThePaddingRowIsReadButGetsNoGradient) {
  table.set_gradient(std::make_shared<Gradient>(Gradient{table.shape()}));
  Tape tape(context());
  const Tensor y = look_up({1, 4, 1, 4}, 1);
  EXPECT_EQ(download(y).at(0, 0, 0, 0), 2);
  tape.backward(y, upload(context(), Array::of(y.shape(), [](auto...) { return 1; }), y.dtype()));
  EXPECT_EQ(download(table.gradient()->value, kRows).values,
            Array::of(kTable, [](auto n, auto...) { return n == 4 ? 2 : 0; }).values);
}

TEST_P(EmbeddingIds, ThoseOutsideTheTableGiveNan) {
  const Array y = download(look_up({-1, kRows, kRows - 1}));
  EXPECT_TRUE(std::isnan(y.at(0, 0, 0, 0)) && std::isnan(y.at(0, 0, 1, 10)));
  EXPECT_EQ(y.at(0, 0, 2, 0), kRows);
}

}  // namespace
}  // namespace unet::test
