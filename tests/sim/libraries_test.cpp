#include <fstream>

#include "tests/support/files.h"
#include "tests/support/process.h"

namespace unet::test {
namespace {

using testing::Not;

/// The doctor's outcome where the first copy of a library, at `place` in a folder, is broken.
Outcome doctor_without(const std::filesystem::path& place, const std::string& devices) {
  const TempFolder folder;
  std::filesystem::create_directories((folder / place).parent_path());
  std::ofstream(folder / place) << "cut off";
  return run({"unet_doctor", "--devices", devices},
             {"UNET_NVIDIA_PATH=/no/such/folder::" + folder.path().string()});
}

TEST(SimLibraries, WithoutCudnnTheCpuRunsAndTheCureIsNamed) {
  const Outcome fallen_back = doctor_without("cudnn/lib/libcudnn.so.9", "auto");
  EXPECT_EQ(fallen_back.status, 0) << fallen_back.err;
  EXPECT_THAT(fallen_back.err, HasSubstr("running on the CPU, because cuDNN does not load"));
  EXPECT_THAT(fallen_back.out, AllOf(HasSubstr("missing for any GPU"), HasSubstr("pip install")));

  const Outcome refused = doctor_without("libcudnn.so.9", "0");
  EXPECT_NE(refused.status, 0);
  EXPECT_THAT(refused.err, AllOf(HasSubstr("cuDNN does not load"), HasSubstr("pip install")));
}

TEST(SimLibraries, OneGpuNeedsNoNccl) {
  const Outcome outcome = doctor_without("nccl/lib/libnccl.so.2", "0");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("missing for several GPUs"), HasSubstr("cuDNN 9."),
                                 HasSubstr("ok      a training step"), Not(HasSubstr("any GPU"))));
}

}  // namespace
}  // namespace unet::test
