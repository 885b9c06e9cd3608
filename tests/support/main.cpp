#include <gtest/gtest.h>

#include <cstdlib>
#include "tests/support/files.h"

int main(int argc, char** argv) {
  setenv("RC_PARAMS", "seed=1 max_success=100", 0);  // RapidCheck would draw a new seed each run.
  setenv("UNET_CHECK_MEMORY", "1", 0);
  const unet::test::TempFolder cache;
  setenv("XDG_CACHE_HOME", cache.path().c_str(), 1);
  testing::InitGoogleTest(&argc, argv);
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  return RUN_ALL_TESTS();
}
