#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <bit>
#include <cmath>

#include "core/device.h"
#include "core/error.h"
#include "tests/support/files.h"
#include "tests/support/target.h"

namespace unet::test {
namespace {

RC_GTEST_PROP(Allocator, BlocksNeverOverlapAndThePlannedPeakSuffices,
              (const std::vector<uint16_t>& script)) {
  // An odd number frees a block, and an even one is a size.
  const auto play = [&](Allocator& allocator) {
    std::vector<Buffer> live;
    for (const uint16_t number : script) {
      if (number % 2 == 1 && !live.empty()) {
        live.erase(live.begin() + number % std::ssize(live));
        continue;
      }
      Buffer fresh = allocator.allocate(number + 1);
      RC_ASSERT(std::bit_cast<uintptr_t>(fresh.data()) % 256 == 0U);
      for (const Buffer& old : live) {
        RC_ASSERT(fresh.data() + fresh.bytes() <= old.data() ||
                  old.data() + old.bytes() <= fresh.data());
      }
      live.push_back(std::move(fresh));
    }
  };
  const auto plan = Device::plan(Backend::kCpu);
  play(plan->allocator());
  const int64_t peak = plan->allocator().peak();
  RC_PRE(peak > 0);

  const auto real = Device::cpu({.memory_limit = peak, .threads = 1});
  real->allocator().reserve(peak);
  play(real->allocator());
  RC_ASSERT(real->allocator().peak() == peak);
  RC_ASSERT(real->allocator().in_use() == 0);
  RC_ASSERT(real->allocator().allocate(peak - 512).bytes() > 0);  // All holes have merged.
}

class AllocatorOn : public OnTarget {};
UNET_TEST_ON(AllocatorOn, fp32_targets());

TEST_P(AllocatorOn, OutOfMemoryGivesTheSizes) {
  const auto device = GetParam().device.open({.memory_limit = 3 << 20, .check_memory = false});
  const Buffer held = device->allocator().allocate(1 << 20);
  EXPECT_THAT(message_of<OutOfMemory>([&] { device->allocator().allocate(5 << 19); }),
              AllOf(HasSubstr("2.50 MiB more"), HasSubstr("1.00 MiB in use"),
                    HasSubstr("limit is 3.00 MiB")));
  EXPECT_EQ(device->allocator().allocate(2 << 20).bytes(), 2 << 20);
}

TEST_P(AllocatorOn, GivesBackEmptySegmentsToStayWithinItsLimit) {
  const auto device = GetParam().device.open({.memory_limit = 3 << 20, .check_memory = false});
  device->allocator().allocate(2 << 20);
  device->allocator().allocate(3 << 20);
  EXPECT_EQ(device->allocator().reserved(), 3 << 20);
}

TEST_P(AllocatorOn, CheckModePoisonsNewBlocksAndGuardsBothEnds) {
  Allocator& allocator = context().device().allocator();
  float value = 0;
  stream().download(allocator.allocate(4).view(Shape::vector(4), DType::kU8), &value);
  stream().synchronize();
  EXPECT_TRUE(std::isnan(value));

  for (const int offset : {-1, 100}) {
    stream().zero({allocator.allocate(100).data() + offset, Shape::vector(1), DType::kU8});
    EXPECT_THAT(
        message_of<Error>([&] { allocator.verify(); }),
        AllOf(HasSubstr(offset < 0 ? "before the start" : "past the end"), HasSubstr("100 bytes")));
  }
}

}  // namespace

}  // namespace unet::test
