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
#include "data/image/no_data.h"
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
class ProgressCounter {
 public:
  explicit ProgressCounter(const InferenceJob& job) : job_(job) { show(); }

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

/// One device's part: it brings files to a Predictor, and its results to their receivers. Whole
/// images are decoded a batch ahead, and written a batch behind.
class Worker {
 public:
  Worker(Predictor& predictor, const InferenceJob& job, const ObjectOptions& objects,
         ProgressCounter& counter)
      : predictor_(predictor),
        info_(predictor.info()),
        job_(job),
        objects_(objects),
        finds_objects_(job.wants_objects || objects.min_area > 1),
        counter_(counter),
        helpers_(predictor.context().device().options().threads) {}

  /// Its file is decoded as the tiles need it.
  void predict_tiled(size_t index) {
    counter_.conclude([&] {
      const auto [image, levels] = open(index);
      const Shape shape = shape_of(levels->info());
      const Sample type = levels->info().sample;
      const InputImage input{
          .levels = Samples::interleaved(&shape, type, shape),
          .rows = RowSource::sliding(shape, type, [&] { return levels->next_row(); }).rows};
      const auto height = static_cast<double>(predictor_.result_extent(image.extent).h);
      predict({&input, 1}, [&](size_t /*image*/, const Predictor::Output& produce) {
        const auto receiver = receiver_for(index, image, image.extent);
        produce_for(index, produce, [&](const OutputRows& rows) {
          receiver->take(piece_of(rows, type, true));
          counter_.show_part(static_cast<double>(rows.top) / height);
        });
      });
    });
  }

  /// The batches that start at `first`, and every `stride` inputs from there.
  void predict_whole(size_t first, size_t stride, size_t batch_size) {
    Loading next = start_loading(first, batch_size);
    for (; first < job_.inputs.size() && !counter_.abandoned; first += stride) {
      std::vector<std::shared_ptr<Loaded>> batch;
      for (auto& [loaded, ready] : std::exchange(next, start_loading(first + stride, batch_size))) {
        if (counter_.attempt([&ready = ready] { ready.get(); })) batch.push_back(loaded);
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
    data::Rows samples = open_samples(index);
    data::RasterInfo image = samples->info();
    return {std::move(image),
            data::to_levels(std::move(samples), info_.image_format, job_.inputs[index].path)};
  }

  data::Rows open_samples(size_t index) const {
    return data::open_image(job_.inputs[index].path, job_.inputs[index].pages);
  }

  /// The file is read again for its no-data, since its levels have lost that.
  std::unique_ptr<Receiver> receiver_for(size_t index, const data::RasterInfo& image,
                                         Extent seen) const {
    std::unique_ptr<Receiver> receiver = job_.receiver(index, image, seen);
    if (finds_objects_) receiver = with_objects(std::move(receiver), image.extent, info_, objects_);
    if (job_.levels || !info_.output().per_pixel ||
        !data::NoData(image, info_.image_format).is_possible())
      return receiver;
    data::Rows no_data = data::no_data_pixels(open_samples(index), info_.image_format);
    if (!no_data || no_data->info().extent != image.extent)
      throw InputError("{}: the file changed while it was being read",
                       job_.inputs[index].path.string());
    return with_no_data(std::move(receiver), std::move(no_data), info_.scale, info_.output());
  }

  Loading start_loading(size_t first, size_t count) {
    Loading loading;
    for (size_t index = first; index < std::min(first + count, job_.inputs.size()); ++index) {
      const auto loaded = std::make_shared<Loaded>();
      loading.emplace_back(loaded, helpers_.submit([this, loaded, index] {
        auto [image, levels] = open(index);
        const Framing framing = Predictor::framing_of(info_, image.extent);
        const data::Canvas canvas(image.extent, framing);
        *loaded = {index, image, framing, data::Raster::read(*canvas.fit_levels(std::move(levels))),
                   canvas.centre()};
      }));
    }
    return loading;
  }

  /// On the plan device every piece is made too, since that takes memory, and then dropped.
  void predict(std::span<const InputImage> images, const Predictor::Consumer& consume) {
    const Predictor::Job dry_run =
        predictor_.images_job(images, [&](size_t n, const Predictor::Output& produce) {
          produce([&](const OutputRows& rows) { piece_of(rows, images[n].levels.type, true); });
        });
    Batching batching;
    try {
      batching = predictor_.plan(dry_run);
    } catch (const DoesNotFit& error) {
      if (!info_.output().per_pixel) throw;
      throw DoesNotFit("{}; a smaller --tile needs less", error.what());
    }
    if (const auto [at_once, rows, bytes] = batching; at_once < dry_run.max_at_once || rows > 0) {
      counter_.note_once(
          fmt::format("plan: {} of memory, with {} at once{}", format_bytes(bytes), at_once,
                      rows > 0 ? fmt::format(" and the tail in strips of {} rows", rows) : ""));
    }
    predictor_.run(predictor_.images_job(images, consume), batching);
  }

  /// Images that the network sees at one size.
  void predict_alike(std::span<const std::shared_ptr<Loaded>> batch) {
    std::vector<InputImage> images;
    for (const auto& loaded : batch) {
      const auto& [canvas, pixels] = loaded->canvas;
      images.push_back({Samples::interleaved(pixels.data(), canvas.sample, shape_of(canvas)),
                        loaded->image.extent, loaded->window});
    }
    predict(images,
            [&](size_t n, const Predictor::Output& produce) { deliver(batch[n], produce); });
  }

  void produce_for(size_t index, const Predictor::Output& produce, const RowSink& sink) const {
    try {
      produce(sink);
    } catch (const NotFinite& error) {
      throw NotFinite("{}: {}", job_.inputs[index].path.string(), error.what());
    }
  }

  void deliver(const std::shared_ptr<Loaded>& loaded, const Predictor::Output& produce) {
    const auto open_receiver = [this, loaded] {
      return receiver_for(loaded->index, loaded->image, loaded->framing.size);
    };
    const auto each_piece = [&](const std::function<void(Piece)>& take) {
      produce_for(loaded->index, produce, [&](const OutputRows& rows) {
        take(piece_of(rows, loaded->canvas.info.sample, rows.top == 0));
      });
    };
    const int64_t pixel_bytes =
        (job_.wants_probabilities ? 4 * info_.outputs() : 0) +
        info_.mask_channels() * (finds_objects_ ? int64_t{sizeof(Decision)} : 1);
    if (predictor_.result_extent(loaded->image.extent).pixels() * pixel_bytes > kMaxHeldBytes) {
      return counter_.conclude([&] {
        const auto receiver = open_receiver();
        each_piece([&](const Piece& piece) { receiver->take(piece); });
      });
    }
    std::vector<Piece> pieces;
    if (!counter_.attempt(
            [&] { each_piece([&](Piece piece) { pieces.push_back(std::move(piece)); }); }))
      return;
    writing_.push_back(helpers_.submit([this, open_receiver, pieces = std::move(pieces)] {
      counter_.conclude([&] {
        const auto receiver = open_receiver();
        for (const Piece& piece : pieces) receiver->take(piece);
      });
    }));
  }

  Piece piece_of(const OutputRows& rows, Sample depth, bool with_logits) const {
    Piece piece{rows.extent};
    const OutputSpec output = info_.output();
    if (finds_objects_) {
      piece.decisions = rows.decisions(info_.decision_rule(objects_.threshold));
    } else if (output.is_mask()) {
      piece.labels = rows.labels(info_.decision_rule(objects_.threshold));
    }
    if (output.is_image()) {
      piece.levels = {{rows.extent, info_.outputs(), depth}};
      rows.deliver_levels(
          Samples::interleaved(piece.levels.pixels.data(), depth, shape_of(piece.levels.info)));
    }
    if (job_.wants_probabilities) piece.probabilities = rows.probabilities(output.decode);
    if ((job_.wants_logits || !output.per_pixel) && with_logits)
      piece.logits = channels_first(rows.logits);
    return piece;
  }

  Predictor& predictor_;
  const ModelInfo& info_;
  const InferenceJob& job_;
  const ObjectOptions& objects_;
  bool finds_objects_;
  ProgressCounter& counter_;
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
  const ModelInfo info = read_model_info(model, options.own_network);
  Predictor::Options each = options.predictor;
  if (each.tile && !info.output().per_pixel)
    throw InputError("--tile does not go with a classifier: a label is about a whole image");
  if (const auto [threshold, min_area] = options.objects; threshold > 0 || min_area > 0) {
    if (!info.output().is_mask())
      throw InputError("{} does not go with a model of --task {}, which makes no masks",
                       threshold > 0 ? "--threshold" : "--min-area", name_of(info.task));
  }
  const bool tiles = each.tile_for(info).has_value();

  std::vector<DeviceId> devices = parse_devices(options.devices, "--devices");
  const bool automatic = devices.empty();
  if (automatic) devices = default_devices(print_note, print_warning);
  // Batches do not depend on the number of devices, and so results do not.
  each.batch_size = each.batch_size_for(info, devices[0].backend());
  const int64_t turn = tiles ? 1 : each.batch_size;
  if (automatic)
    devices.resize(
        std::clamp<int64_t>(ceil_div(std::ssize(job.inputs), turn), 1, std::ssize(devices)));
  const int all_threads = each.threads > 0 ? each.threads : available_cpus();
  each.threads = std::max(all_threads / static_cast<int>(devices.size()), 1);

  std::vector<std::unique_ptr<Context>> contexts;
  contexts.reserve(devices.size());
  for (const DeviceId& id : devices) contexts.push_back(Predictor::open(info, id, each));

  ProgressCounter counter(job);
  const auto work = [&](size_t rank) {
    Predictor::Options own = each;
    own.sharers = static_cast<int>(std::ranges::count(devices, devices[rank]));
    Predictor predictor(std::move(contexts[rank]), info, own);
    predictor.load(model);
    Worker worker(predictor, job, options.objects, counter);
    if (!tiles) worker.predict_whole(rank * turn, devices.size() * turn, turn);
    for (size_t i = rank; tiles && i < job.inputs.size() && !counter.abandoned; i += devices.size())
      worker.predict_tiled(i);
    predictor.context().device().allocator().verify();
  };

  std::vector<std::future<void>> running;
  running.reserve(devices.size());
  for (size_t rank = 0; rank < devices.size(); ++rank) {
    running.push_back(std::async(std::launch::async, [&, rank] {
      try {
        work(rank);
      } catch (...) {
        counter.abandoned = true;
        throw;
      }
    }));
  }
  for (std::future<void>& one : running) one.get();
  return counter.done();
}

}  // namespace unet::tools
