#include "core/cgroup.h"

#include "core/file.h"
#include "tests/support/files.h"

namespace unet::test {
namespace {

class Cgroup : public testing::Test {
 protected:
  void put(const std::string& name, const std::string& text) const {
    write_file(root / name, text);
  }

  TempFolder root;
};

TEST_F(Cgroup, Version2TakesTheTightestOfAllLevels) {
  EXPECT_FALSE(cgroup_free_bytes(root.path()));
  put("proc/self/mountinfo", "35 24 0:30 / /cg rw,nosuid shared:9 - cgroup2 cgroup2 rw\n");
  put("proc/self/cgroup", "0::/slurm/job_7/step_0\n");
  put("cg/slurm/job_7/step_0/memory.max", "max\n");
  put("cg/slurm/job_7/step_0/cpu.max", "max 100000\n");
  EXPECT_FALSE(cgroup_free_bytes(root.path()));
  EXPECT_FALSE(cgroup_cpus(root.path()));

  put("cg/slurm/memory.max", "9000\n");
  put("cg/slurm/job_7/memory.max", "5000\n");
  put("cg/slurm/job_7/memory.stat", "anon 1000\nfile 3000\nshmem 200\n");
  put("cg/slurm/job_8/memory.max", "10\n");
  put("cg/slurm/cpu.max", "250000 100000\n");
  EXPECT_EQ(cgroup_free_bytes(root.path()), 3800);
  EXPECT_EQ(cgroup_cpus(root.path()), 3);
}

TEST_F(Cgroup, Version1HasAHierarchyForEachAndAContainerSeesOnlyItsPart) {
  put("proc/self/mountinfo",
      "40 30 0:35 /docker/abc /cg/memory rw - cgroup cgroup rw,memory\n"
      "41 30 0:36 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n"
      "42 30 0:37 / /cg/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n");
  put("proc/self/cgroup",
      "5:cpuset:/other\n4:cpu,cpuacct:/a/b\n3:memory:/docker/abc/inner\n0::/\n");
  put("cg/memory/memory.limit_in_bytes", "9223372036854771712\n");
  put("cg/memory/inner/memory.limit_in_bytes", "7000\n");
  put("cg/memory/inner/memory.stat", "shmem 50\ntotal_rss 900\ntotal_shmem 100\n");
  for (const auto& [folder, quota] : {std::pair("a/", "200000"), {"a/b/", "-1"}}) {
    put(std::string("cg/cpu,cpuacct/") + folder + "cpu.cfs_quota_us", quota);
    put(std::string("cg/cpu,cpuacct/") + folder + "cpu.cfs_period_us", "100000");
  }
  EXPECT_EQ(cgroup_free_bytes(root.path()), 6000);
  EXPECT_EQ(cgroup_cpus(root.path()), 2);
}

}  // namespace
}  // namespace unet::test
