#include "nn/volume/volume_predictor.h"

#include <algorithm>
#include <future>
#include <limits>
#include <utility>

#include "core/format.h"
#include "nn/volume/logit_slab.h"

namespace unet {
namespace {

const VolumePlans& plans_of(const ModelInfo& info) {
  if (!info.volume) throw InputError("the model is for images, and not for volumes");
  return *info.volume;
}

/// What keeps the device busy.
int64_t default_batch_size(const VolumePlans& plans, Backend backend) {
  const int64_t voxels = int64_t{1} << (backend == Backend::kCpu ? 16 : 21);
  return std::clamp<int64_t>(voxels / voxels_in(plans.patch_size()), 1, 64);
}

Interval strip_of(const ScanGeometry& geometry, int64_t strip, int64_t strips) {
  return Interval{0, geometry.cropped[1]}.part(strip, strips);
}

/// One free segment, in which blocks land as they do in the plan.
void make_room(Context& context, int64_t bytes) {
  Allocator& arena = context.device().allocator();
  if (arena.reserved() - arena.in_use() >= bytes) return;
  context.stream().synchronize();
  arena.trim();
  arena.reserve(bytes);
}

/// Logits on their way from one device to another.
struct HostLogits {
  Shape shape;
  DType dtype;
  std::vector<std::byte> bytes;
};

}  // namespace

VolumePredictor::VolumePredictor(const ModelInfo& info, const Context& like, bool flips)
    : info_(info),
      batch_size_(default_batch_size(plans_of(info), like.device().backend())),
      room_(std::numeric_limits<int64_t>::max()),
      planning_(Device::plan(like.device().backend(), like.device().options()), {like.precision()}),
      planned_network_(planning_, info),
      stand_in_(planning_, planned_network_.network(), mirror_axes(flips)) {}

VolumePredictor::VolumePredictor(Context& context, const Network& network, const ModelInfo& info,
                                 const Borrowed& options)
    : VolumePredictor(info, context, options.flips) {
  in_lockstep_ = options.in_lockstep;
  add_runner(context, network, options.flips, context.device().allocator().limit());
}

VolumePredictor::VolumePredictor(const SharedModel& model, std::vector<Opened> devices,
                                 const Predictor::Options& options)
    : VolumePredictor(model.info(), *devices.at(0).context, options.flips) {
  if (options.batch_size > 0) batch_size_ = options.batch_size;
  for (Opened& device : devices) {
    Context& context = *device.context;
    Replica& replica = replicas_.emplace_back(model.weights_on(device.id, context.precision()),
                                              std::move(device.context));
    const int64_t sharers = std::ranges::count(devices, device.id, &Opened::id);
    const int64_t budget = arena_budget(context.device().backend(), options.memory_limit,
                                        context.device().driver().free_bytes() / sharers);

    // What lasts fills a segment of its own.
    Context trial(Device::plan(context.device().backend(), context.device().options()),
                  {context.precision()});
    const FoldedNetwork borrower(trial, info_, replica.weights.get());
    const WindowRunner runner(trial, borrower.network(), {});
    const int64_t lasting = trial.device().allocator().peak();
    if (lasting > budget)
      throw DoesNotFit("out of memory by {}: the model alone needs {} on {}",
                       format_bytes(lasting - budget), format_bytes(lasting),
                       context.device().info().name);
    context.device().allocator().reserve(lasting);
    replica.network = std::make_unique<FoldedNetwork>(context, info_, replica.weights.get());
    add_runner(context, replica.network->network(), options.flips, budget);
  }
}

std::array<bool, 3> VolumePredictor::mirror_axes(bool flips) const {
  std::array<bool, 3> axes = flips ? info_.volume->mirror_axes : std::array<bool, 3>{};
  if (info_.volume->network.is_2d) axes[0] = false;
  return axes;
}

void VolumePredictor::add_runner(Context& context, const Network& network, bool flips,
                                 int64_t budget) {
  runners_.emplace_back(context, network, mirror_axes(flips));
  const Allocator& arena = context.device().allocator();
  room_ = std::min(room_, std::max(arena.reserved() - arena.in_use(), budget - arena.reserved()));
}

LabelVolume VolumePredictor::predict(Scan scan, const Progress& progress) {
  return predict(prepare_scan(runners_[0].context(), *info_.volume, std::move(scan)), progress);
}

LabelVolume VolumePredictor::predict(const PreparedScan& scan, const Progress& progress) {
  const VolumePlans& plans = *info_.volume;
  const ScanGeometry& geometry = scan.geometry;
  const WindowGrid grid(geometry.resampled, plans.patch_size());
  const Plan how = in_lockstep_ ? Plan() : plan(scan, grid);
  for (const WindowRunner& runner : runners_)
    make_room(runner.context(), &runner == &runners_[0] ? how.peak_bytes : how.window_bytes);

  int64_t total = 0;
  for (int64_t strip = 0; strip < how.strips; ++strip) {
    total += std::ssize(
        LogitSlab(planning_, plans, geometry, grid, strip_of(geometry, strip, how.strips), nullptr)
            .windows());
  }
  LabelVolume labels(geometry.original);
  for (int64_t strip = 0, done = 0; strip < how.strips; ++strip) {
    LogitSlab slab(runners_[0].context(), plans, geometry, grid,
                   strip_of(geometry, strip, how.strips), &labels);
    run_windows(scan, grid, slab.windows(), how.at_once,
                [&](const Tensor& logits, const Index3& window) {
                  slab.add(logits, window);
                  if (progress) progress(++done, total);
                });
    slab.finish();
  }
  runners_[0].check().require();
  for (const WindowRunner& runner : runners_) runner.context().device().allocator().verify();
  return labels;
}

void VolumePredictor::run_windows(const PreparedScan& scan, const WindowGrid& grid,
                                  std::span<const Index3> windows, int64_t at_once,
                                  const std::function<void(const Tensor&, const Index3&)>& take) {
  const auto next_batch = [&] {
    const auto batch = windows.first(std::min(at_once, std::ssize(windows)));
    windows = windows.subspan(batch.size());
    return batch;
  };
  const auto take_all = [&](const Tensor& logits, std::span<const Index3> batch) {
    for (int64_t n = 0; n < std::ssize(batch); ++n) take(logits.image(n), batch[n]);
  };
  const auto run_apart = [&](WindowRunner& runner, std::span<const Index3> batch) {
    const Tensor logits = runner.logits(scan, grid, batch);
    runner.check().require();
    return HostLogits{logits.shape(), logits.dtype(), logits.read<std::byte>()};
  };

  while (!windows.empty()) {
    const auto own = next_batch();
    std::vector<std::pair<std::span<const Index3>, std::future<HostLogits>>> others;
    for (size_t i = 1; i < runners_.size() && !windows.empty(); ++i) {
      const auto batch = next_batch();
      others.emplace_back(batch,
                          std::async(std::launch::async, run_apart, std::ref(runners_[i]), batch));
    }
    take_all(runners_[0].logits(scan, grid, own), own);
    for (auto& [batch, pending] : others) {
      runners_[0].check().require();
      const HostLogits sent = pending.get();
      const Tensor logits = Tensor::empty(runners_[0].context(), sent.shape, sent.dtype);
      logits.write(sent.bytes);
      take_all(logits, batch);
    }
  }
}

// Fewer windows at once cost no work, so they come before strips.
VolumePredictor::Plan VolumePredictor::plan(const PreparedScan& scan, const WindowGrid& grid) {
  Plan best = measure(scan, grid, batch_size_, 1);
  while (best.peak_bytes > room_ && best.at_once > 1)
    best = measure(scan, grid, best.at_once / 2, 1);
  const int64_t max_strips = std::min(scan.geometry.cropped[1], 4 * std::ssize(grid.starts[1]));
  while (best.peak_bytes > room_ && best.strips < max_strips)
    best = measure(scan, grid, 1, std::min(best.strips + 1 + best.strips / 4, max_strips));
  if (best.peak_bytes <= room_) return best;
  throw DoesNotFit("out of memory by {}: patches of {} in a scan of {} need at least {} on {}",
                   format_bytes(best.peak_bytes - room_), joined(grid.patch, "x"),
                   joined(scan.geometry.resampled, "x"), format_bytes(best.peak_bytes),
                   runners_[0].context().device().info().name);
}

VolumePredictor::Plan VolumePredictor::measure(const PreparedScan& scan, const WindowGrid& grid,
                                               int64_t at_once, int64_t strips) {
  Allocator& arena = planning_.device().allocator();
  arena.reset_peak();
  const int64_t lasting = arena.peak();
  std::vector<Index3> batch = grid.windows_in({0, grid.size[1]});
  batch.resize(std::min(at_once, std::ssize(batch)));
  Plan cost{std::ssize(batch), strips};

  stand_in_.logits(scan, grid, batch);
  cost.window_bytes = arena.peak() - lasting;
  for (int64_t strip = 0; strip < strips; ++strip) {
    LogitSlab slab(planning_, *info_.volume, scan.geometry, grid,
                   strip_of(scan.geometry, strip, strips), nullptr);
    const Tensor logits = stand_in_.logits(scan, grid, batch);  // They are held while it labels.
    slab.finish();
  }
  cost.peak_bytes = arena.peak() - lasting;
  return cost;
}

}  // namespace unet
