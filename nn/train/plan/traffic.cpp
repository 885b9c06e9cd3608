#include "nn/train/plan/traffic.h"

#include <set>

#include "dist/collectives.h"
#include "nn/train/plan/step_cost.h"

namespace unet {
namespace {

class PeerRecorder final : public NoPeers {
 public:
  PeerRecorder(const dist::ProcessGroup& group, std::set<int>& peers)
      : NoPeers(group.rank(), group.size()), peers_(peers) {}

  void exchange(Stream& /*stream*/, std::span<const Send> sends,
                std::span<const Receive> /*receives*/) override {
    for (const Send& send : sends) peers_.insert(send.peer);
  }

 private:
  std::set<int>& peers_;
};

}  // namespace

dist::Traffic plan_traffic(const RunConfig& config, Backend backend, dist::ProcessGroup& group) {
  dist::Traffic traffic{.beside_gradients = config.options.sync_batch_norm ||
                                            config.options.parallel == Parallel::kSpatial};
  if (backend != Backend::kCuda || !config.partition(group.size())) return traffic;

  // A window may reach beyond a thin neighbour, and pictures are gathered on rank 0.
  std::set<int> sent_to;
  Context planning(Device::plan(backend), {config.model.precision},
                   std::make_unique<PeerRecorder>(group, sent_to));
  measure_run(config, {}, planning);
  const std::vector<std::set<int>> all = dist::all_gather(group, sent_to);
  for (int rank = 0; rank < group.size(); ++rank) {
    if (sent_to.contains(rank) || all[rank].contains(group.rank())) traffic.peers.push_back(rank);
  }
  return traffic;
}

}  // namespace unet
