#include "tools/predict/volume_inference.h"

#include <algorithm>
#include <future>
#include <utility>

#include "core/format.h"
#include "core/thread_pool.h"
#include "data/volumes/oriented.h"
#include "nn/volume/volume_predictor.h"
#include "tools/cli/console.h"

namespace unet::tools {
namespace {

/// A scan up to this size is read while the one before is predicted.
constexpr int64_t kMaxVoxelsAhead = int64_t{1} << 27;

void refuse_options(const InferenceOptions& options) {
  for (const auto& [option, given] : {std::pair{"--tile", options.predictor.tile.has_value()},
                                      {"--threshold", options.objects.threshold > 0},
                                      {"--min-area", options.objects.min_area > 0}}) {
    if (given) throw InputError("{} does not go with a model of volumes", option);
  }
}

std::unique_ptr<VolumePredictor> open_predictor(std::unique_ptr<SafetensorsReader> file,
                                                const InferenceOptions& options) {
  const SharedModel model(std::move(file));
  if (options.predictor.flips && model.info().volume->mirror_axes == std::array<bool, 3>{})
    print_warning("--tta changes nothing, as the model was trained without mirroring");
  std::vector<DeviceId> ids = parse_devices(options.devices, "--devices");
  if (ids.empty()) ids = default_devices(print_note, print_warning);
  Predictor::Options each = options.predictor;
  const int threads = each.threads > 0 ? each.threads : available_cpus();
  each.threads = std::max(threads / static_cast<int>(ids.size()), 1);

  std::vector<VolumePredictor::Opened> devices;
  devices.reserve(ids.size());
  for (const DeviceId& id : ids) devices.push_back({id, Predictor::open(model.info(), id, each)});
  return std::make_unique<VolumePredictor>(model, std::move(devices), each);
}

std::future<Scan> read_ahead(const data::VolumeCase& one) {
  bool is_small = false;
  try {
    const data::VolumeHeader header = data::read_scan_header(one.images);
    is_small = voxels_in(header.size) * header.channels <= kMaxVoxelsAhead;
  } catch (const InputError&) {
    // Reported when its turn comes.
  }
  return std::async(is_small ? std::launch::async : std::launch::deferred,
                    [&one] { return data::read_scan(one.images); });
}

/// Whether it passed. One bad case does not stop the others.
bool attempt(const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const InputError& error) {
    print_error(printable(error.what()));
    return false;
  }
}

LabelVolume predict_case(VolumePredictor& predictor, const VolumeJob& job, size_t index,
                         const data::VolumeHeader& header, Scan scan) {
  const auto show = [&](int64_t done, int64_t windows) {
    const double own = static_cast<double>(done) / static_cast<double>(windows);
    print_progress(
        job.label, (static_cast<double>(index) + own) / static_cast<double>(job.cases.size()),
        fmt::format("case {}/{}, window {}/{}", index + 1, job.cases.size(), done, windows));
  };
  if (!header.has_spacing)
    print_warning(
        fmt::format("{} gives no spacing, so 1 mm is assumed; for a TIFF, give it in CASE.json",
                    printable(header.path.string())));
  const Orientation turn = data::orientation_for(*predictor.info().volume, header);
  try {
    return reoriented(predictor.predict(reoriented(std::move(scan), turn), show), turn.inverse());
  } catch (const InputError& error) {
    throw InputError("{}: {}", header.path.string(), error.what());
  }
}

}  // namespace

size_t infer_volumes(std::unique_ptr<SafetensorsReader> model, const InferenceOptions& options,
                     const VolumeJob& job) {
  refuse_options(options);
  if (job.cases.empty()) return 0;
  std::future<Scan> next = read_ahead(job.cases[0]);
  const std::unique_ptr<VolumePredictor> predictor = open_predictor(std::move(model), options);

  size_t done = 0;
  std::future<void> taking;
  const auto finish_taking = [&] {
    if (taking.valid() && attempt([&] { taking.get(); })) ++done;
  };
  for (size_t index = 0; index < job.cases.size(); ++index) {
    std::future<Scan> own =
        std::exchange(next, index + 1 < job.cases.size() ? read_ahead(job.cases[index + 1])
                                                         : std::future<Scan>());
    attempt([&] {
      data::VolumeHeader header = data::read_scan_header(job.cases[index].images);
      LabelVolume labels = predict_case(*predictor, job, index, header, own.get());
      finish_taking();
      taking =
          std::async(std::launch::async, job.take, index, std::move(header), std::move(labels));
    });
  }
  finish_taking();
  return done;
}

}  // namespace unet::tools
