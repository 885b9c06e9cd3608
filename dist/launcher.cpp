#include "dist/launcher.h"

#include <unistd.h>

#include <charconv>
#include <type_traits>

#include "core/error.h"
#include "dist/socket.h"

namespace unet::dist {
namespace {

class Variables {
 public:
  explicit Variables(const Environment& variable) : variable_(variable) {}

  bool has(const char* name) const { return variable_(name).has_value(); }
  std::string text(const char* name) const { return variable_(name).value_or(""); }

  template <class Number = int>
  Number number(const char* name,
                std::optional<std::type_identity_t<Number>> otherwise = {}) const {
    if (!has(name) && otherwise) return *otherwise;
    const std::string given = text(name);
    Number value = -1;
    const char* const end = given.data() + given.size();
    if (std::from_chars(given.data(), end, value).ptr != end || value < 0) {
      throw InputError("the launcher's {} is '{}', but should be a number", name, given);
    }
    return value;
  }

 private:
  const Environment& variable_;
};

constexpr int kUsualPort = 29500;

Placement own_child(const Variables& v) {
  const int rank = v.number("UNET_RANK");
  return {.rank = rank,
          .size = v.number("UNET_RANKS"),
          .local_rank = rank,
          .launcher = "libunet",
          .inherited_socket = v.number("UNET_RANK_SOCKET")};
}

Placement torchrun(const Variables& v) {
  Placement p{.rank = v.number("RANK"), .size = v.number("WORLD_SIZE"), .launcher = "torchrun"};
  const std::string host = v.text("MASTER_ADDR");
  const bool loopback = host.empty() || host == "localhost" || host.starts_with("127.");
  p.one_machine = v.has("LOCAL_WORLD_SIZE") ? v.number("LOCAL_WORLD_SIZE") == p.size : loopback;
  p.local_rank = v.number("LOCAL_RANK", p.one_machine ? p.rank : 0);
  // Not its count of restarts, which each machine keeps for itself.
  p.job = fmt::format("{}-{}", v.text("MASTER_PORT"), v.text("TORCHELASTIC_RUN_ID"));
  p.port_is_torchruns = v.text("TORCHELASTIC_USE_AGENT_STORE") == "True";
  return p;
}

Placement open_mpi(const Variables& v) {
  return {.rank = v.number("OMPI_COMM_WORLD_RANK"),
          .size = v.number("OMPI_COMM_WORLD_SIZE"),
          .local_rank = v.number("OMPI_COMM_WORLD_LOCAL_RANK"),
          .one_machine = v.text("OMPI_COMM_WORLD_LOCAL_SIZE") == v.text("OMPI_COMM_WORLD_SIZE"),
          .launcher = "mpirun",
          .job = v.text("PMIX_NAMESPACE")};
}

/// Whether this is a task that srun has started, and not a command typed into a job's shell, which
/// has the same variables with no other rank running.
bool is_slurm_task(const Variables& v) {
  constexpr int64_t kFirstSpecialStep = 0xFFFFFFF0;  // A batch script, or the shell of salloc.
  if (!v.has("SLURM_STEP_NUM_TASKS") || !v.has("SLURM_PROCID") ||
      v.text("SLURM_STEP_ID").starts_with('-') ||
      v.number<int64_t>("SLURM_STEP_ID", 0) >= kFirstSpecialStep)
    return false;
  return !v.has("SLURM_PTY_PORT") || v.number("SLURM_TASK_PID", 0) == getpid();
}

Placement slurm(const Variables& v) {
  const auto job = v.number<int64_t>("SLURM_JOB_ID");
  const auto step = v.number<int64_t>("SLURM_STEP_ID", 0);
  return {.rank = v.number("SLURM_PROCID"),
          .size = v.number("SLURM_STEP_NUM_TASKS"),
          .local_rank = v.number("SLURM_LOCALID"),
          .one_machine = v.text("SLURM_STEP_NUM_NODES") == "1",
          .launcher = "srun",
          .job = fmt::format("{}.{}", job, step),
          .host = first_host(v.text("SLURM_STEP_NODELIST")),
          // Below the ephemeral range, and different for neighbouring jobs and steps.
          .port = static_cast<int>(20000 + (job % 1000) * 8 + step % 8)};
}

Placement mpich(const Variables& v) {
  return {.rank = v.number("PMI_RANK"),
          .size = v.number("PMI_SIZE"),
          .local_rank = v.number("MPI_LOCALRANKID"),
          .one_machine = v.text("MPI_LOCALNRANKS") == v.text("PMI_SIZE"),
          .launcher = "mpirun",
          // Ranks on one machine share the proxy that serves their PMI socket.
          .job = std::to_string(Socket(dup(v.number("PMI_FD", -1))).peer_process())};
}

std::optional<Placement> recognize(const Variables& v) {
  if (v.has("UNET_RANK")) return own_child(v);
  if (v.has("RANK") && v.has("WORLD_SIZE")) return torchrun(v);
  if (v.has("OMPI_COMM_WORLD_RANK")) return open_mpi(v);
  // Under Slurm, MPICH starts its proxies with srun.
  if (v.has("PMI_RANK") && v.has("MPI_LOCALRANKID")) return mpich(v);
  if (is_slurm_task(v)) return slurm(v);
  return std::nullopt;
}

}  // namespace

std::optional<Placement> detect_placement(const Environment& variable) {
  const Variables v(variable);
  std::optional<Placement> placement = recognize(v);
  if (!placement || placement->size == 1) return std::nullopt;
  if (placement->rank >= placement->size) {
    throw InputError("{} gives this process rank {} of {}", placement->launcher, placement->rank,
                     placement->size);
  }
  if (v.has("MASTER_ADDR")) placement->host = v.text("MASTER_ADDR");
  placement->port = v.number("MASTER_PORT", placement->port != 0 ? placement->port : kUsualPort);
  return placement;
}

std::string first_host(const std::string& list) {
  std::string host;
  for (size_t at = 0; at < list.size() && list[at] != ','; ++at) {
    if (list[at] != '[') {
      host += list[at];
      continue;
    }
    host += list.substr(at + 1, list.find_first_of(",-]", at) - at - 1);
    at = list.find(']', at);
    if (at == std::string::npos) break;
  }
  return host;
}

}  // namespace unet::dist
