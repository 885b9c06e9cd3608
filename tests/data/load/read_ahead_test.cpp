#include "data/load/read_ahead.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "tests/support/target.h"

namespace unet::test {
namespace {

class ReadAheadTest : public OnTarget {};
UNET_TEST_ON(ReadAheadTest, fp32_targets());

// Nothing waits for the device until the end, so the simulator refuses any upload that could
// overtake the last batch's use.
TEST_P(ReadAheadTest, KeepsEachBatchUntilItHasBeenUsed) {
  constexpr int64_t kBatches = 7;
  for (const int64_t slots : {1, 2}) {
    data::ReadAhead batches(context(), {.capacity = 64, .max_items = 1, .device_slots = slots});
    batches.start(kBatches, [](int64_t batch, std::byte* memory) {
      const auto job = [=] { std::fill_n(memory, 16, static_cast<std::byte>(batch)); };
      return data::ReadAhead::Reading{1, {job}, [] { return int64_t{16}; }};
    });
    const Tensor all = Tensor::empty(context(), {kBatches, 1, 1, 16}, DType::kU8);
    for (int64_t batch = 0; batch < kBatches; ++batch)
      stream().copy(batches.send().packed.view(), all.image(batch).mutable_view());
    for (int64_t batch = 0; batch < kBatches; ++batch)
      EXPECT_THAT(all.image(batch).read<uint8_t>(), testing::Each(batch));
  }
}

}  // namespace
}  // namespace unet::test
