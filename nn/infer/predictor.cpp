#include "nn/infer/predictor.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/format.h"
#include "nn/infer/tiles.h"

namespace unet {
namespace {

void check_logits(const ModelRunner& runner, const Tensor& logits, bool stays_on_device) {
  runner.check().add(logits);
  if (!stays_on_device) runner.check().require();
}

}  // namespace

std::optional<Extent> Predictor::Options::tile_for(const ModelInfo& model) const {
  const bool tiles = model.framing.mode == ResizeMode::kTile || model.output().is_image();
  return !tile && tiles ? model.framing.size : tile;
}

int64_t Predictor::Options::batch_size_for(const ModelInfo& model, Backend backend) const {
  if (batch_size > 0) return batch_size;
  const int64_t pixels = int64_t{1} << (backend == Backend::kCpu ? 17 : 21);
  return std::clamp<int64_t>(pixels / tile.value_or(model.framing.size).pixels(), 1, 16);
}

std::unique_ptr<Context> Predictor::open(const ModelInfo& model, DeviceId device,
                                         const Options& options) {
  std::unique_ptr<Device> opened =
      device.open({.memory_limit = options.memory_limit, .threads = options.threads});
  const Precision precision = options.precision.value_or(
      supports(opened->info(), model.precision) ? model.precision : Precision::kFp32);
  return std::make_unique<Context>(std::move(opened), Context::Options{precision});
}

Predictor::Predictor(std::unique_ptr<Context> context, const ModelInfo& model,
                     const Options& options, std::shared_ptr<const FoldedNetwork> shared_weights)
    : shared_weights_(std::move(shared_weights)),
      context_(std::move(context)),
      options_(options),
      budget_(arena_budget(context_->device().backend(), options.memory_limit,
                           context_->device().driver().free_bytes() / options.sharers)),
      planning_(Device::plan(context_->device().backend(), context_->device().options()),
                {context_->precision()}),
      stand_in_(planning_, model, {options.flips, shared_weights_.get()}) {
  const int64_t lasting = planning_.device().allocator().peak();
  if (lasting > budget_) {
    throw DoesNotFit("out of memory by {}: the model alone needs {} on {}",
                     format_bytes(lasting - budget_), format_bytes(lasting),
                     context_->device().info().name);
  }
  // They fill this segment, so a job's blocks land in the next one as they do in the plan.
  context_->device().allocator().reserve(lasting);
  runner_.emplace(*context_, model, ModelRunner::Options{options.flips, shared_weights_.get()});
}

Framing Predictor::framing_of(const ModelInfo& model, Extent image) {
  const Framing& training = model.framing;
  if (training.mode != ResizeMode::kCrop || !model.output().per_pixel) return training;
  const auto ratio = [](int64_t a, int64_t b) {
    return static_cast<double>(a) / static_cast<double>(b);
  };
  const double factor = std::max(ratio(training.size.h, image.h), ratio(training.size.w, image.w));
  return {{std::llround(factor * static_cast<double>(image.h)),
           std::llround(factor * static_cast<double>(image.w))}};
}

Extent Predictor::result_extent(Extent image) const {
  return info().output().per_pixel ? image * info().scale : Extent{1, 1};
}

Predictor::Job Predictor::images_job(std::span<const InputImage> images, Consumer consume,
                                     bool stays_on_device) const {
  if (const std::optional<Extent> tile = options_.tile_for(info())) {
    if (images.size() != 1) throw Error("images are predicted in tiles one at a time");
    return tiles_job(images[0], *tile, std::move(consume), stays_on_device);
  }
  const Extent size = framing_of(info(), images[0].extent).size;
  const auto window_of = [this](Extent image) { return framing_of(info(), image).window(image); };
  const auto run = [=, this, consume = std::move(consume)](const ModelRunner& runner,
                                                           int64_t at_once) {
    for (int64_t first = 0; first < std::ssize(images); first += at_once) {
      const auto some = images.subspan(first, std::min(at_once, std::ssize(images) - first));
      std::vector<Frame> frames;
      for (const InputImage& image : some)
        frames.push_back({image.levels, image.window.value_or(window_of(image.extent))});
      const Tensor logits = runner.logits(frames, size);
      for (int64_t n = 0; n < std::ssize(some); ++n) {
        const Extent result = result_extent(some[n].extent);
        const Rect window = info().output().per_pixel ? window_of(result) : Rect::all(result);
        consume(first + n, [&](const RowSink& sink) {
          check_logits(runner, logits.image(n), stays_on_device);
          stretch_into_rows(logits.image(n), window, result, sink);
        });
      }
    }
  };
  return {size, std::ssize(images), run};
}

Predictor::Job Predictor::tiles_job(const InputImage& image, Extent tile, Consumer consume,
                                    bool stays_on_device) const {
  const int64_t scale = info().scale;
  tile = {std::min(ceil_div(tile.h, scale), image.extent.h),
          std::min(ceil_div(tile.w, scale), image.extent.w)};
  const auto run = [&image, tile, stays_on_device, consume = std::move(consume)](
                       const ModelRunner& runner, int64_t at_once) {
    RowSource source{image.extent, [&](Interval rows) { return image.levels.rows(rows); }};
    if (!runner.context().device().runs_kernels()) {
      source.extent.h = tile.h;  // The last row of tiles needs as much memory as any.
    } else if (image.rows) {
      source.rows = std::ref(image.rows);
    }
    consume(0, [&](const RowSink& sink) {
      predict_in_tiles(runner, source, tile, at_once, [&](const OutputRows& rows) {
        check_logits(runner, rows.logits, stays_on_device);
        sink(rows);
      });
    });
  };
  return {tile * scale, options_.batch_size_for(info(), context_->device().backend()), run};
}

Predictor::Job Predictor::logits_job(const Samples& images, const Samples& logits) const {
  const auto run = [=](const ModelRunner& runner, int64_t at_once) {
    for (int64_t first = 0; first < images.shape.n; first += at_once) {
      const Interval some{first, std::min(first + at_once, images.shape.n)};
      const Tensor result = runner.logits(images.images(some));
      check_logits(runner, result, logits.on_gpu);
      deliver(result, logits.images(some));
    }
  };
  return {images.shape.extent() * info().scale, images.shape.n, run};
}

Batching Predictor::plan(const Job& job) {
  const auto attempt = [&](int64_t at_once, int64_t strip_rows) {
    Allocator& arena = planning_.device().allocator();
    arena.reset_peak();
    stand_in_.set_strip_rows(strip_rows);
    job.run(stand_in_, at_once);
    return Batching{at_once, strip_rows, arena.peak()};
  };
  Batching best = attempt(job.max_at_once, 0);
  while (best.peak_bytes > budget_ && best.at_once > 1)
    best = attempt(ceil_div(best.at_once, 2), 0);
  for (int64_t rows = job.seen.h / 2; best.peak_bytes > budget_ && rows >= kMinStripRows;
       rows /= 2) {
    if (const Batching streamed = attempt(1, rows); streamed.peak_bytes < best.peak_bytes)
      best = streamed;
  }
  if (best.peak_bytes <= budget_) return best;
  throw DoesNotFit("out of memory by {}: predicting at {} needs at least {} on {}",
                   format_bytes(best.peak_bytes - budget_), job.seen, format_bytes(best.peak_bytes),
                   context_->device().info().name);
}

void Predictor::run(const Job& job, const Batching& batching) {
  Device& device = context_->device();
  if (Allocator& arena = device.allocator(); arena.reserved() < batching.peak_bytes) {
    device.stream().synchronize();
    arena.trim();
    arena.reserve(batching.peak_bytes - arena.reserved());
  }
  runner_->set_strip_rows(batching.strip_rows);
  job.run(*runner_, batching.at_once);
}

}  // namespace unet
