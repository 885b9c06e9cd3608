#include "tests/support/ranks.h"

#include <cstdlib>
#include <iostream>

#include "core/environment.h"
#include "dist/connect.h"
#include "dist/process_group.h"

namespace unet::test {

std::string device_list(const Target& target, int count) {
  if (target.device.gpu && count_gpus().count < (ranks_share_gpu() ? 1 : count)) return "";
  std::string list;
  for (int rank = 0; rank < count; ++rank) {
    const std::string gpu = std::to_string(ranks_share_gpu() ? 0 : rank);
    list.append(rank > 0 ? "," : "").append(target.device.gpu ? gpu : "cpu");
  }
  return list;
}

void on_group(int count, const std::function<void(dist::ProcessGroup&)>& body) {
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  const std::string filter =
      std::string("--gtest_filter=") + test.test_suite_name() + "." + test.name();
  unsetenv("GTEST_TOTAL_SHARDS");
  unsetenv("GTEST_SHARD_INDEX");
  const bool started = environment("UNET_RANK").has_value();
  dist::ProcessGroup group(started ? dist::meet(dist::detect_placement().value(), 0, 60)
                                   : dist::start_ranks(count, {"rank", filter, "--gtest_brief=1"}),
                           {120, [](const std::string& message) { std::cerr << message << '\n'; }});
  body(group);
  for (const std::string& result :
       group.all_gather_bytes(testing::Test::HasFailure() ? "failed" : ""))
    EXPECT_EQ(result, "");
  group.finish();
}

void on_ranks(int count, const Target& target, const std::function<void(Context&)>& body,
              bool sync_batch_norm) {
  const std::string devices = device_list(target, count);
  if (devices.empty()) GTEST_SKIP() << "it needs " << count << " GPUs";

  on_group(count, [&](dist::ProcessGroup& group) {
    std::unique_ptr<Device> device =
        parse_devices(devices)[group.rank()].open({.threads = 1, .workspace_bytes = 8 << 20});
    std::unique_ptr<Communicator> communicator =
        dist::connect(group, *device, {.beside_gradients = sync_batch_norm});
    Context context(std::move(device), {target.precision, sync_batch_norm},
                    std::move(communicator));
    group.pause_watchdog(false);
    try {
      body(context);
    } catch (const std::exception& error) {
      group.fail(1, error.what());
    }
    context.communicator().barrier(context.stream());
  });
}

}  // namespace unet::test
