#include "tools/predict/inference.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <mutex>
#include <thread>
#include "core/device_list.h"
#include "core/error.h"
#include "core/format.h"
#include "core/job_queue.h"
#include "core/thread_pool.h"
#include "data/decode/open.h"
#include "data/image/canvas.h"
#include "data/image/levels.h"
#include "nn/infer/planned_predictor.h"
#include "nn/infer/predictor.h"
#include "nn/infer/tiles.h"
#include "tools/cli/console.h"

namespace unet::tools {
namespace {

/// A result up to this size is handed to another thread, so that the device need not wait for it to
/// be written.
constexpr int64_t kMaxHeldBytes = int64_t{64} << 20;

Shape shape_of(const data::RasterInfo& image) {
  return {1, image.extent.h, image.extent.w, image.bands};
}

/// What the devices' threads share.
class Tally {
 public:
  explicit Tally(const InferenceJob& job) : job_(job) { show(); }

  /// Runs a step of one image's work, and returns whether that went well.
  bool attempt(const std::function<void()>& step) {
    try {
      step();
      return true;
    } catch (const InputError& error) {
      const std::lock_guard lock(mutex_);
      print_error(cause_of(error));
      ++failed_;
      return false;
    }
  }
  /// Its last step.
  void conclude(const std::function<void()>& step) {
    if (!attempt(step)) return;
    const std::lock_guard lock(mutex_);
    ++done_;
    show();
  }
  void show_part(double share) {
    const std::lock_guard lock(mutex_);
    show(share);
  }

  void note_once(const std::string& text) {
    const std::lock_guard lock(mutex_);
    if (!std::exchange(noted_, true)) print_note(text);
  }

  size_t done() const { return done_; }
  std::atomic<bool> abandoned = false;

 private:
  void show(double share = 0) const {
    const size_t count = job_.inputs.size();
    print_progress(job_.label,
                   (static_cast<double>(done_ + failed_) + share) / static_cast<double>(count),
                   fmt::format("{}/{}", done_ + failed_, count));
  }

  const InferenceJob& job_;
  std::mutex mutex_;
  size_t done_ = 0;
  size_t failed_ = 0;
  bool noted_ = false;
};

/// One device's part. Whole images are decoded a batch ahead, and written a batch behind.
class Worker {
 public:
  Worker(PlannedPredictor& planned, const InferenceJob& job, Tally& tally)
      : planned_(planned),
        predictor_(planned.predictor()),
        info_(predictor_.info()),
        job_(job),
        tally_(tally),
        helpers_(predictor_.context().device().options().threads) {}

  void predict_tiled(size_t index, Extent tile, int64_t batch_size) {
    tally_.conclude([&] {
      const auto [image, levels] = open(index);
      const Shape shape = shape_of(levels->info());
      const Sample type = levels->info().sample;
      const Extent seen =
          Extent{std::min(tile.h, image.extent.h), std::min(tile.w, image.extent.w)} * info_.scale;
      const int64_t at_once =
          prepare(seen, batch_size, [&](const Predictor& stand_in, int64_t tiles) {
            // Memory does not depend on the rows of tiles, so the last one stands for all. No
            // sample is read.
            const RowSource rows{{seen.h / info_.scale, image.extent.w}, [&](Interval some) {
                                   return Samples::interleaved(&shape, type,
                                                               shape.with_height(some.size()));
                                 }};
            predict_in_tiles(stand_in, rows, tile, tiles,
                             [&](const OutputRows& output) { piece_of(output, true); });
          });
      const auto receiver = job_.receiver(index, image, image.extent);
      const RowSource source = RowSource::sliding(shape, type, [&] { return levels->next_row(); });
      predict_in_tiles(predictor_, source, tile, at_once, [&](const OutputRows& output) {
        receiver->take(piece_of(output, true));
        tally_.show_part(static_cast<double>(output.top) /
                         static_cast<double>(image.extent.h * info_.scale));
      });
    });
  }

  /// The batches that start at `first`, and every `stride` inputs from there.
  void predict_whole(size_t first, size_t stride, size_t batch_size) {
    Loading next = start_loading(first, batch_size);
    for (; first < job_.inputs.size() && !tally_.abandoned; first += stride) {
      std::vector<std::shared_ptr<Loaded>> batch;
      for (auto& [loaded, ready] : std::exchange(next, start_loading(first + stride, batch_size))) {
        if (tally_.attempt([&ready = ready] { ready.get(); })) batch.push_back(loaded);
      }
      std::vector<std::future<void>> earlier = std::exchange(writing_, {});
      while (!batch.empty()) {
        const Extent size = batch[0]->framing.size;
        const auto others = std::stable_partition(
            batch.begin(), batch.end(), [&](const auto& one) { return one->framing.size == size; });
        predict_alike({batch.begin(), others});
        batch.erase(batch.begin(), others);
      }
      for (std::future<void>& written : earlier) written.get();
    }
    for (std::future<void>& written : writing_) written.get();
  }

 private:
  /// An image, reduced on the host as in training.
  struct Loaded {
    size_t index = 0;
    data::RasterInfo image;
    Framing framing;
    data::Raster canvas;
    Rect window;
  };
  using Loading = std::vector<std::pair<std::shared_ptr<Loaded>, std::future<void>>>;

  /// What the file holds, and its levels.
  std::pair<data::RasterInfo, data::Rows> open(size_t index) const {
    if (job_.levels) {
      data::Rows levels = job_.levels(index);
      data::RasterInfo image = levels->info();
      return {std::move(image), std::move(levels)};
    }
    data::Rows samples = data::open_image(job_.inputs[index]);
    data::RasterInfo image = samples->info();
    return {std::move(image),
            data::to_levels(std::move(samples), info_.image_format, job_.inputs[index])};
  }

  Loading start_loading(size_t first, size_t count) {
    Loading loading;
    for (size_t index = first; index < std::min(first + count, job_.inputs.size()); ++index) {
      const auto loaded = std::make_shared<Loaded>();
      loading.emplace_back(loaded, helpers_.submit([this, loaded, index] {
        auto [image, levels] = open(index);
        const Framing framing = whole_framing(info_, image.extent);
        const data::Canvas canvas(image.extent, framing);
        *loaded = {index, image, framing, data::Raster::read(*canvas.fit_levels(std::move(levels))),
                   canvas.centre()};
      }));
    }
    return loading;
  }

  /// Returns how many to take at once.
  int64_t prepare(Extent seen, int64_t max, const PlannedPredictor::DryRun& dry_run) {
    const PlannedPredictor::Batching plan = planned_.prepare(seen, max, dry_run);
    if (plan.at_once < max || plan.strip_rows > 0) {
      tally_.note_once(fmt::format(
          "plan: {} of memory, with {} at once{}", format_bytes(plan.peak_bytes), plan.at_once,
          plan.strip_rows > 0 ? fmt::format(" and the tail in strips of {} rows", plan.strip_rows)
                              : ""));
    }
    return plan.at_once;
  }

  using Images = std::span<const std::shared_ptr<Loaded>>;

  /// Images that the network sees at one size.
  void predict_alike(Images batch) {
    const int64_t at_once = prepare(
        batch[0]->framing.size, std::ssize(batch), [&](const Predictor& stand_in, int64_t count) {
          each_result(stand_in, batch, count, [&](const auto& loaded, const Tensor& logits) {
            each_piece(*loaded, logits, [](const Piece& /*piece*/) {});
          });
        });
    each_result(predictor_, batch, at_once, std::bind_front(&Worker::deliver, this));
  }

  template <class Take>
  static void each_result(const Predictor& predictor, Images batch, int64_t at_once,
                          const Take& take) {
    for (int64_t first = 0; first < std::ssize(batch); first += at_once) {
      const Images some = batch.subspan(first, std::min(at_once, std::ssize(batch) - first));
      std::vector<Frame> frames;
      for (const auto& loaded : some) {
        const data::RasterInfo& canvas = loaded->canvas.info;
        frames.push_back(
            {Samples::interleaved(loaded->canvas.pixels.data(), canvas.sample, shape_of(canvas)),
             loaded->window});
      }
      const Tensor logits = predictor.logits(frames, some[0]->framing.size);
      for (int64_t n = 0; n < std::ssize(some); ++n) take(some[n], logits.image(n));
    }
  }

  Extent result_extent(const Loaded& loaded) const {
    return info_.task == Task::kClassify ? Extent{1, 1} : loaded.image.extent;
  }

  void each_piece(const Loaded& loaded, const Tensor& logits,
                  const std::function<void(Piece)>& take) const {
    const Extent extent = result_extent(loaded);
    stretch_into_rows(
        logits, info_.task == Task::kClassify ? Rect::all(extent) : loaded.framing.window(extent),
        extent, [&](const OutputRows& output) { take(piece_of(output, output.top == 0)); });
  }

  void deliver(const std::shared_ptr<Loaded>& loaded, const Tensor& logits) {
    const auto open_receiver = [this, loaded] {
      return job_.receiver(loaded->index, loaded->image, loaded->framing.size);
    };
    if (result_extent(*loaded).pixels() * (job_.wants_probabilities ? 4 * logits.channels() : 1) >
        kMaxHeldBytes) {
      return tally_.conclude([&] {
        const auto receiver = open_receiver();
        each_piece(*loaded, logits, [&](const Piece& piece) { receiver->take(piece); });
      });
    }
    std::vector<Piece> pieces;
    each_piece(*loaded, logits, [&](Piece piece) { pieces.push_back(std::move(piece)); });
    writing_.push_back(helpers_.submit([this, open_receiver, pieces = std::move(pieces)] {
      tally_.conclude([&] {
        const auto receiver = open_receiver();
        for (const Piece& piece : pieces) receiver->take(piece);
      });
    }));
  }

  Piece piece_of(const OutputRows& output, bool with_logits) const {
    Piece piece{output.extent};
    const bool segments = info_.task == Task::kSegment;
    if (segments) piece.labels = output.labels();
    if (job_.wants_probabilities) piece.probabilities = output.probabilities();
    if ((job_.wants_logits || !segments) && with_logits)
      piece.logits = channels_first(output.logits);
    return piece;
  }

  PlannedPredictor& planned_;
  const Predictor& predictor_;
  const ModelInfo& info_;
  const InferenceJob& job_;
  Tally& tally_;
  std::vector<std::future<void>> writing_;
  JobQueue helpers_;  // Last, so that it stops before what its jobs use goes away.
};

}  // namespace

std::unique_ptr<Receiver> receiver_of(std::function<void(const Piece&)> take) {
  struct Calling final : Receiver {
    explicit Calling(std::function<void(const Piece&)> call) : call(std::move(call)) {}
    void take(const Piece& piece) override { call(piece); }
    std::function<void(const Piece&)> call;
  };
  return std::make_unique<Calling>(std::move(take));
}

size_t infer(const SafetensorsReader& model, const InferenceOptions& options,
             const InferenceJob& job) {
  ModelInfo info = read_model_info(model);
  if (options.own_network.make && options.own_network.name == info.architecture)
    info.own_network = std::make_shared<OwnNetwork>(options.own_network);
  std::optional<Extent> tile = options.tile;
  if (tile && info.task == Task::kClassify)
    throw InputError("--tile does not go with a classifier: a label is about a whole image");
  if (!tile && works_in_tiles(info)) tile = info.framing.size;

  std::vector<DeviceId> devices = parse_devices(options.devices);
  const bool automatic = devices.empty();
  if (automatic) devices = default_devices(print_note, print_warning);
  const int64_t batch_size =
      options.batch_size > 0
          ? options.batch_size
          : default_batch_size(tile.value_or(info.framing.size), devices[0].backend());
  // Batches do not depend on the number of devices, and so results do not.
  const int64_t turn = tile ? 1 : batch_size;
  if (automatic)
    devices.resize(
        std::clamp<int64_t>(ceil_div(std::ssize(job.inputs), turn), 1, std::ssize(devices)));
  const int all_threads = options.threads > 0 ? options.threads : available_cpus();
  const int threads = std::max(all_threads / static_cast<int>(devices.size()), 1);

  std::vector<std::unique_ptr<Context>> contexts;
  for (const DeviceId& id : devices) {
    std::unique_ptr<Device> device =
        id.open({.memory_limit = options.memory_limit, .threads = threads});
    const Precision precision = options.precision.value_or(default_precision(info, device->info()));
    contexts.push_back(std::make_unique<Context>(std::move(device), Context::Options{precision}));
  }

  Tally tally(job);
  const auto work = [&](size_t rank) {
    Device& device = contexts[rank]->device();
    const int64_t sharers = std::ranges::count(devices, devices[rank].gpu, &DeviceId::gpu);
    PlannedPredictor predictor(*contexts[rank], info, {options.flips},
                               arena_budget(device.backend(), options.memory_limit,
                                            device.driver().free_bytes() / sharers));
    predictor.load(model);
    Worker worker(predictor, job, tally);
    if (!tile) worker.predict_whole(rank * turn, devices.size() * turn, turn);
    for (size_t i = rank; tile && i < job.inputs.size() && !tally.abandoned; i += devices.size())
      worker.predict_tiled(i, {ceil_div(tile->h, info.scale), ceil_div(tile->w, info.scale)},
                           batch_size);
    device.allocator().verify();
  };
  std::vector<std::future<void>> running;
  running.reserve(devices.size());
  for (size_t rank = 0; rank < devices.size(); ++rank) {
    running.push_back(std::async(std::launch::async, [&, rank] {
      try {
        work(rank);
      } catch (...) {
        tally.abandoned = true;
        throw;
      }
    }));
  }
  for (std::future<void>& one : running) one.get();
  return tally.done();
}

}  // namespace unet::tools
