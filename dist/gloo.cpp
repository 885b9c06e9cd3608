#include <gloo/allgather.h>
#include <gloo/allreduce.h>
#include <gloo/barrier.h>
#include <gloo/broadcast.h>
#include <gloo/config.h>
#include <gloo/rendezvous/context.h>
#include <gloo/transport/tcp/device.h>
#include <gloo/types.h>
#include <net/if.h>

#include <future>
#include <sstream>
#include <utility>

#include "core/environment.h"
#include "core/error.h"
#include "core/format.h"
#include "core/half.h"
#include "core/job_queue.h"
#include "dist/connect.h"
#include "dist/shared_sum.h"

namespace unet::dist {
namespace {

/// Gloo's rendezvous, on the group's board.
class GroupStore final : public gloo::rendezvous::Store {
 public:
  /// A group may connect several times, as it does for each fold.
  explicit GroupStore(ProcessGroup& group)
      : group_(group), prefix_(fmt::format("gloo/{}/", group.gathers())) {}

  void set(const std::string& key, const std::vector<char>& data) override {
    group_.put(prefix_ + key, {data.begin(), data.end()});
  }
  std::vector<char> get(const std::string& key) override {
    const std::string value = group_.get(prefix_ + key);
    return {value.begin(), value.end()};
  }
  using Store::wait;
  void wait(const std::vector<std::string>& keys) override {
    for (const std::string& key : keys) get(key);
  }

 private:
  ProcessGroup& group_;
  std::string prefix_;
};

template <class T, class Wide = T>
void sum_over(const std::shared_ptr<gloo::Context>& context, View values) {
  gloo::AllreduceOptions options(context);
  options.setOutput(values.as<T>(), values.elements());
  options.setReduceFunction([](void* out, const void* a, const void* b, size_t count) {
    for (size_t i = 0; i < count; ++i) {
      static_cast<T*>(out)[i] = static_cast<T>(static_cast<Wide>(static_cast<const T*>(a)[i]) +
                                               static_cast<Wide>(static_cast<const T*>(b)[i]));
    }
  });
  gloo::allreduce(options);
}

/// The first in GLOO_SOCKET_IFNAME's list that this machine has. Empty if that is not set.
std::string chosen_interface() {
  const std::optional<std::string> list = environment("GLOO_SOCKET_IFNAME");
  if (!list) return "";
  std::istringstream names(*list);
  for (std::string name; std::getline(names >> std::ws, name, ',');) {
    if (if_nametoindex(name.c_str()) != 0) return name;
  }
  throw InputError("GLOO_SOCKET_IFNAME is {}, but this machine has no such interface", *list);
}

/// A CPU's stream runs its work at once, so here one thread is the second stream. Every call goes
/// through it, which keeps their order.
class GlooRanks final : public Communicator {
 public:
  explicit GlooRanks(ProcessGroup& group)
      : Communicator(group.rank(), group.size()), group_(group), shared_(SharedSum::open(group)) {
    gloo::transport::tcp::attr where;
    where.hostname = group.own_address();
    if (!group.placement().one_machine) where.iface = chosen_interface();
    std::shared_ptr<gloo::transport::Device> transport = gloo::transport::tcp::CreateDevice(where);

    auto context = std::make_shared<gloo::rendezvous::Context>(rank(), size());
    // The group's watchdog knows who is to blame, so it should come first.
    context->setTimeout(
        std::chrono::seconds(2 * static_cast<int64_t>(group.timeout_seconds()) + 60));
    GroupStore store(group);
    context->connectFullMesh(store, transport);
    context_ = context;
  }

  void all_reduce(Stream& stream, View values) override {
    start_all_reduce(stream, values);
    join(stream);
  }

  void start_all_reduce(Stream& /*stream*/, View values) override {
    if (values.elements() == 0) return;
    start("an all-reduce", [this, values] {
      if (shared_ && values.dtype == DType::kF32) {
        return shared_->all_reduce(std::span(values.as<float>(), values.elements()));
      }
      switch (values.dtype) {
        case DType::kBF16: return sum_over<BFloat16, float>(context_, values);
        case DType::kF32: return sum_over<float>(context_, values);
        case DType::kF64: return sum_over<double>(context_, values);
        case DType::kI64: return sum_over<int64_t>(context_, values);
        default: throw Error("all_reduce: the CPU cannot sum {}", values.dtype);
      }
    });
  }

  void join(Stream& /*stream*/) override {
    for (std::future<void>& call : std::exchange(started_, {})) call.get();
  }

  void broadcast(Stream& stream, View values, int root) override {
    if (values.elements() == 0) return;
    start("a broadcast", [=, this] {
      gloo::BroadcastOptions options(context_);
      options.setOutput(values.as<char>(), values.bytes());
      options.setRoot(root);
      gloo::broadcast(options);
    });
    join(stream);
  }

  void all_gather(Stream& stream, ConstView mine, View all) override {
    if (mine.elements() == 0) return;
    start("an all-gather", [=, this] {
      gloo::AllgatherOptions options(context_);
      options.setInput(const_cast<char*>(mine.as<char>()), mine.bytes());
      options.setOutput(all.as<char>(), all.bytes());
      gloo::allgather(options);
    });
    join(stream);
  }

  void exchange(Stream& stream, std::span<const Send> sends,
                std::span<const Receive> receives) override {
    start("an exchange", [=, this] {
      // Slots tell Gloo's own kinds of call apart, and they stop far below this.
      const gloo::Slot slot = gloo::Slot::build(0x7F, 0);
      std::vector<std::unique_ptr<gloo::transport::UnboundBuffer>> incoming, outgoing;
      for (const auto& [peer, data] : receives) {
        incoming.emplace_back(context_->createUnboundBuffer(data.data, data.bytes()))
            ->recv(peer, slot);
      }
      for (const auto& [peer, data] : sends) {
        outgoing
            .emplace_back(
                context_->createUnboundBuffer(const_cast<std::byte*>(data.data), data.bytes()))
            ->send(peer, slot);
      }
      for (const auto& buffer : incoming) buffer->waitRecv();
      for (const auto& buffer : outgoing) buffer->waitSend();
    });
    join(stream);
  }

  void barrier(Stream& stream) override {
    start("a barrier", [this] {
      gloo::BarrierOptions options(context_);
      gloo::barrier(options);
    });
    join(stream);
  }

 private:
  void start(const char* name, std::function<void()> call) {
    group_.count_collective(name);
    started_.push_back(thread_.submit(std::move(call)));
  }

  ProcessGroup& group_;
  std::unique_ptr<SharedSum> shared_;
  std::shared_ptr<gloo::Context> context_;
  std::vector<std::future<void>> started_;
  JobQueue thread_{1};
};

}  // namespace

std::unique_ptr<Communicator> connect_gloo(ProcessGroup& group) {
  return std::make_unique<GlooRanks>(group);
}

std::string gloo_version() {
  return fmt::format("Gloo {}.{}.{}", GLOO_VERSION_MAJOR, GLOO_VERSION_MINOR, GLOO_VERSION_PATCH);
}

}  // namespace unet::dist
