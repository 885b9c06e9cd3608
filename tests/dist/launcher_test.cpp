#include <map>

#include "core/error.h"
#include "dist/devices.h"
#include "dist/launcher.h"
#include "dist/watchdog.h"
#include "tests/support/files.h"

namespace unet::test {
namespace {

using Variables = std::map<std::string, std::string>;

std::optional<dist::Placement> detect(const Variables& variables) {
  return dist::detect_placement([&](const char* name) {
    return variables.contains(name) ? std::optional(variables.at(name)) : std::nullopt;
  });
}

TEST(Launcher, SlurmStepsAreRanksButABatchScriptIsNot) {
  Variables variables{{"SLURM_PROCID", "0"},
                      {"SLURM_NTASKS", "8"},
                      {"SLURM_JOB_ID", "4711"},
                      {"SLURM_LOCALID", "1"}};
  EXPECT_FALSE(detect(variables));

  variables["SLURM_PROCID"] = "5";
  variables.insert({{"SLURM_STEP_NUM_TASKS", "8"},
                    {"SLURM_STEP_NUM_NODES", "2"},
                    {"SLURM_STEP_NODELIST", "n[007-008]"}});
  const dist::Placement slurm = detect(variables).value();
  EXPECT_EQ(std::tuple(slurm.rank, slurm.size, slurm.local_rank, slurm.one_machine, slurm.host),
            std::tuple(5, 8, 1, false, "n007"));
  variables["SLURM_STEP_ID"] = "1";
  EXPECT_NE(detect(variables)->port, slurm.port);

  for (const Variables& shell : {Variables{{"SLURM_STEP_ID", "4294967290"}},
                                 {{"SLURM_PTY_PORT", "40000"}, {"SLURM_TASK_PID", "0"}}}) {
    Variables typed = shell;
    typed.insert(variables.begin(), variables.end());
    EXPECT_FALSE(detect(typed));
  }

  // torchrun inside that step has the last word.
  variables.insert(
      {{"RANK", "2"}, {"WORLD_SIZE", "4"}, {"LOCAL_RANK", "2"}, {"LOCAL_WORLD_SIZE", "4"}});
  EXPECT_EQ(std::tuple(detect(variables)->rank, detect(variables)->one_machine),
            std::tuple(2, true));
  variables["RANK"] = "two";
  EXPECT_THAT(message_of<InputError>([&] { detect(variables); }), HasSubstr("RANK"));
}

TEST(Launcher, FindsTheFirstHostOfAList) {
  EXPECT_EQ(dist::first_host("n[001,007-015],m2"), "n001");
  EXPECT_EQ(dist::first_host("gpu-a,gpu-b[1-2]"), "gpu-a");
  EXPECT_EQ(dist::first_host("r[1-2]n[03].lab"), "r1n03.lab");
}

TEST(Launcher, ARankTakesItsEntryOfTheList) {
  EXPECT_EQ(dist::device_of({.local_rank = 1}, parse_devices("4,6")).gpu, 6);
  EXPECT_EQ(dist::device_of({.local_rank = 3}, parse_devices("0")).gpu, 0);
  EXPECT_THROW(dist::device_of({.local_rank = 2}, parse_devices("0,1")), InputError);
}

TEST(Watchdog, BlamesTheRankThatKeepsOthersWaiting) {
  dist::Watchdog watchdog(3, 10);
  const auto after = [&](double seconds, const std::vector<int64_t>& begun) {
    for (int rank = 0; rank < 3; ++rank) watchdog.note(rank, begun[rank], "an all-reduce");
    watchdog.advance(0);
    return watchdog.advance(seconds).value_or("");
  };
  EXPECT_EQ(after(100, {dist::Watchdog::kUnhurried, 5, 5}), "");
  EXPECT_EQ(after(100, {5, 5, 5}), "");  // All are computing.
  EXPECT_EQ(after(9, {7, 5, 7}), "");
  EXPECT_EQ(after(9, {7, 6, 7}), "");
  EXPECT_THAT(after(2, {7, 6, 7}), HasSubstr("rank 1 hangs"));

  watchdog.expect_queued_collectives();
  EXPECT_THAT(after(11, {7, 7, 7}), HasSubstr("NCCL_P2P_DISABLE"));
}

}  // namespace

}  // namespace unet::test
