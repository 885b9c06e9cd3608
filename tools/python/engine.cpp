// libunet._engine: prediction in this process. libunet/model.py is its face.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cmath>
#include <cstring>
#include <mutex>
#include <numeric>

#include "core/format.h"
#include "core/image/labels.h"
#include "data/decode/open.h"
#include "data/image/canvas.h"
#include "data/image/levels.h"
#include "data/image/no_data.h"
#include "nn/infer/any_predictor.h"
#include "nn/weights/nnunet_folder.h"
#include "tools/python/objects.h"
#include "tools/python/volumes.h"

namespace unet {
namespace {

namespace nb = nanobind;
using Result = FramePredictor::Result;
using Given = nb::ndarray<nb::ro>;
using Array = nb::ndarray<nb::numpy>;

DeviceId one_device(const std::string& text) {
  std::vector<DeviceId> devices = parse_devices(text, "device");
  if (devices.size() > 1) throw InputError("a model predicts on one device, not on {}", text);
  if (!devices.empty()) return devices[0];
  return default_devices([](const std::string& /*note*/) {},
                         [](const std::string& warning) {
                           const nb::gil_scoped_acquire python;
                           if (PyErr_WarnEx(PyExc_RuntimeWarning, warning.c_str(), 2) != 0)
                             throw nb::python_error();
                         })[0];
}

/// A result that is made without the GIL, and then handed to NumPy.
struct Made {
  std::unique_ptr<std::byte[]> memory;
  Sample type;
  std::vector<size_t> dims;

  Array release() {
    const nb::capsule owner(memory.get(),
                            [](void* data) noexcept { delete[] static_cast<std::byte*>(data); });
    const nb::dlpack::dtype dtype =
        data::with_type(type, [](auto value) { return nb::dtype<decltype(value)>(); });
    return {memory.release(), dims.size(), dims.data(), owner, nullptr, dtype};
  }
};

/// An image as the model takes it.
struct Levels {
  Samples samples;
  data::Raster memory;  ///< Unless they are the caller's.
  Sample stored = Sample::kU8;
  std::optional<data::Raster> no_data;
  nb::ndarray<nb::ro> array;  ///< It keeps the caller's alive.
};

class Engine {
 public:
  Engine(const std::filesystem::path& path, const std::string& device, const std::string& precision,
         int threads, int64_t memory_limit, bool flips)
      : device_(one_device(device)) {
    const Predictor::Options options{threads, precision_named(precision), memory_limit, flips};
    if (!options.precision && precision != "auto")
      throw InputError("precision '{}': expected auto, fp32, tf32, fp16 or bf16", precision);
    if (threads < 0 || memory_limit < 0)
      throw InputError("threads and memory_limit cannot be negative");
    const SharedModel model(open_any_model(path));
    predictor_.emplace(model, device_, Predictor::open(model.info(), device_, options), options);
  }

  const ModelInfo& info() const { return predictor_.value().info(); }

  std::vector<data::Pages> slices(const std::filesystem::path& path) const {
    return data::read_stack(path, info().image_format).slices;
  }

  Levels open_file(const std::filesystem::path& path, const data::Pages& pages) const {
    return levels_of(data::open_image(path, pages), path);
  }

  Levels open_array(const Given& image) const {
    if (image.ndim() != 2 && image.ndim() != 3)
      throw InputError("expected an image of H x W or H x W x C, got {} axes", image.ndim());
    Samples samples = samples_in(image, {-1, 0, 1, image.ndim() == 3 ? 2 : -1});
    const data::RasterInfo about{samples.shape.extent(), samples.shape.c, samples.type,
                                 8 * static_cast<int>(size_of(samples.type))};
    // Surplus bands are dropped, which would turn C x H x W into a sliver of an image.
    const int64_t bands = info().image_format.bands;
    if (data::band_fault(about, info().image_format) ||
        (samples.shape.c > std::max<int64_t>(bands, 4) && samples.shape.h <= bands)) {
      throw InputError("expected an image of H x W x {}, with its bands last; got {} x {} x {}",
                       bands, samples.shape.h, samples.shape.w, samples.shape.c);
    }
    if (samples.type != Sample::kU8) {
      const nb::gil_scoped_release released;
      return levels_of(data::rows_of(copied(samples, about)), "the array");
    }
    if (samples.shape.c < bands) samples.strides.c = 0;
    samples.shape.c = bands;
    return {.samples = samples, .array = image};
  }

  Array predict(const Levels& image, bool probabilities) {
    return without_gil([&] {
      Made made = of_levels(image.samples, probabilities);
      if (made.type == Sample::kU16) {
        const size_t count =
            std::reduce(made.dims.begin(), made.dims.end(), size_t{1}, std::multiplies());
        data::to_input_depth({reinterpret_cast<uint16_t*>(made.memory.get()), count}, image.stored,
                             info().image_format);
      }
      if (image.no_data)
        blank(*data::scaled(data::rows_of(*image.no_data),
                            image.samples.shape.extent() * info().scale),
              made);
      return made;
    });
  }

  ObjectMap find_objects(const Levels& image, float threshold, int64_t min_area) {
    const auto mark_no_data = [&, done = size_t{0}](std::span<Decision> decisions) mutable {
      const size_t layers = info().mask_channels();
      for (size_t i = 0; image.no_data && i < decisions.size(); ++i, ++done) {
        if (image.no_data->pixels[done / layers] != std::byte{})
          decisions[i].state = Decision::kNoData;
      }
    };
    const std::lock_guard lock(mutex_);
    return predictor_.value().frames().find_objects(image.samples, {threshold, min_area}, nullptr,
                                                    mark_no_data);
  }

  Array logits(const Given& images) {
    if (images.ndim() != 4 || images.dtype() != nb::dtype<float>())
      throw InputError("expected float32 of N x C x H x W");
    const Samples samples = samples_in(images, {0, 2, 3, 1});
    return without_gil([&] { return run(samples, Result::kLogits, Sample::kF32); });
  }

  template <class... Input>
  LabelArray predict_volume(const Input&... input) {
    return label_array([&] {
      const std::lock_guard lock(mutex_);
      return labels_of(predictor_->volumes(), input...);
    });
  }

 private:
  template <class Work>
  static Array without_gil(const Work& work) {
    Made made = [&] {
      const nb::gil_scoped_release released;
      return work();
    }();
    return made.release();
  }

  /// `axes` has the array's axis for each of a Shape's, or −1.
  Samples samples_in(const Given& array, const Shape& axes) const {
    Samples samples{static_cast<std::byte*>(const_cast<void*>(array.data()))};
    if (array.dtype() == nb::dtype<uint16_t>()) {
      samples.type = Sample::kU16;
    } else if (array.dtype() == nb::dtype<float>()) {
      samples.type = Sample::kF32;
    } else if (array.dtype() != nb::dtype<uint8_t>()) {
      throw InputError("expected an array of uint8, uint16 or float32");
    }
    samples.on_gpu = array.device_type() == nb::device::cuda::value;
    const bool on_host = array.device_type() == nb::device::cpu::value ||
                         array.device_type() == nb::device::cuda_host::value;
    if (!on_host && !(samples.on_gpu && device_.gpu == array.device_id()))
      throw InputError("the tensor is on another device than the model, which is on {}",
                       device_.name());
    if (array.size() == 0) throw InputError("the array is empty");
    for (const auto axis : {&Shape::n, &Shape::h, &Shape::w, &Shape::c}) {
      if (axes.*axis < 0) continue;
      samples.shape.*axis = static_cast<int64_t>(array.shape(axes.*axis));
      samples.strides.*axis = array.stride(axes.*axis) * size_of(samples.type);
    }
    return samples;
  }

  static data::Raster copied(const Samples& samples, const data::RasterInfo& about) {
    if (samples.on_gpu) throw InputError("an image on a GPU must be uint8");
    data::Raster raster{about};
    kernels::copy_samples(Device::cpu({.threads = 1})->stream(), samples,
                          Samples::interleaved(raster.pixels.data(), samples.type, samples.shape));
    return raster;
  }

  Levels levels_of(data::Rows samples, const std::filesystem::path& name) const {
    Levels levels{.stored = samples->info().sample};
    if (info().output().per_pixel &&
        data::NoData(samples->info(), info().image_format).is_possible()) {
      data::Raster whole = data::Raster::read(*samples);
      levels.no_data =
          data::Raster::read(*data::no_data_pixels(data::rows_of(whole), info().image_format));
      samples = data::rows_of(std::move(whole));
    }
    levels.memory =
        data::Raster::read(*data::to_levels(std::move(samples), info().image_format, name));
    const data::RasterInfo& about = levels.memory.info;
    levels.samples = Samples::interleaved(levels.memory.pixels.data(), about.sample,
                                          {1, about.extent.h, about.extent.w, about.bands});
    return levels;
  }

  /// As unet_predict does where the input has no data.
  void blank(data::RowReader& no_data, Made& made) const {
    const Extent extent = no_data.info().extent;
    const OutputSpec output = info().output();
    const int64_t pixel_bytes =
        size_of(made.type) * (output.is_image() ? info().outputs() : info().mask_channels());
    for (int64_t y = 0; y < extent.h; ++y) {
      const std::byte* row = no_data.next_row();
      for (int64_t x = 0, i = y * extent.w; x < extent.w; ++x, ++i) {
        if (row[x] == std::byte{}) continue;
        if (made.type != Sample::kF32) {
          std::memset(&made.memory[i * pixel_bytes],
                      output.is_mask() && !output.is_multilabel() ? kIgnoredLabel : 0, pixel_bytes);
          continue;
        }
        for (int64_t c = 0; c < info().outputs(); ++c)
          reinterpret_cast<float*>(made.memory.get())[c * extent.pixels() + i] = NAN;
      }
    }
  }

  Made of_levels(const Samples& levels, bool probabilities) {
    const bool restores = info().output().is_image();
    Made made = probabilities ? run(levels, Result::kProbabilities, Sample::kF32)
                              : run(levels, restores ? Result::kRestored : Result::kLabels,
                                    restores ? levels.type : Sample::kU8);
    made.dims.erase(made.dims.begin());
    return made;
  }

  /// Floats are N × C × H × W, levels N × H × W × C, and one band of those has no axis.
  Made run(const Samples& input, Result result, Sample type) {
    const Shape shape = predictor_->frames().shape_of(result, input.shape);
    Made made{std::make_unique_for_overwrite<std::byte[]>(shape.pixels() * shape.c * size_of(type)),
              type};
    const bool planar = type == Sample::kF32;
    for (const int64_t dim : planar ? std::array{shape.n, shape.c, shape.h, shape.w}
                                    : std::array{shape.n, shape.h, shape.w, shape.c})
      made.dims.push_back(dim);
    if (!planar && shape.c == 1) made.dims.pop_back();
    if (!info().output().per_pixel) made.dims.resize(2);

    // DLPack's producer has ordered its work on the default stream.
    const std::lock_guard lock(mutex_);
    predictor_->frames().predict(input, result,
                                 planar ? Samples::planar(made.memory.get(), type, shape)
                                        : Samples::interleaved(made.memory.get(), type, shape));
    return made;
  }

  DeviceId device_;
  std::optional<AnyPredictor> predictor_;
  std::mutex mutex_;
};

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const char* const name =
        dynamic_cast<const InputError*>(&error) != nullptr ? "InputError" : "Error";
    PyErr_SetString(nb::module_::import_("libunet.errors").attr(name).ptr(),
                    as_utf8(error.what()).c_str());
  }
}

}  // namespace
}  // namespace unet

NB_MODULE(_engine, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace unet;
  nb::register_exception_translator(translate);
  module.attr("version") = UNET_VERSION;
  bind_objects(module);
  static_cast<void>(nb::class_<Levels>(module, "Levels"));
  nb::class_<Engine>(module, "Engine")
      .def(nb::init<const std::filesystem::path&, const std::string&, const std::string&, int,
                    int64_t, bool>(),
           nb::call_guard<nb::gil_scoped_release>())
      .def("slices", &Engine::slices)
      .def("open_file", &Engine::open_file, nb::call_guard<nb::gil_scoped_release>())
      .def("open_array", &Engine::open_array, nb::arg().noconvert())
      .def("predict", &Engine::predict)
      .def("find_objects", &Engine::find_objects, nb::call_guard<nb::gil_scoped_release>())
      .def("logits", &Engine::logits, nb::arg().noconvert())
      .def("predict_voxels", &Engine::predict_volume<VoxelArray, Spacing>)
      .def("predict_case", &Engine::predict_volume<std::vector<std::filesystem::path>>)
      .def_prop_ro(
          "task",
          [](const Engine& engine) {
            return std::string(engine.info().volume ? "volumes" : name_of(engine.info().task));
          })
      .def_prop_ro("scale", [](const Engine& engine) { return engine.info().scale; })
      .def_prop_ro("mean", [](const Engine& engine) { return engine.info().normalization.mean; })
      .def_prop_ro("deviation",
                   [](const Engine& engine) { return engine.info().normalization.deviation; })
      .def_prop_ro("size",
                   [](const Engine& engine) {
                     const Extent size = engine.info().framing.size / engine.info().scale;
                     return std::pair(size.h, size.w);
                   })
      .def_prop_ro("classes", [](const Engine& engine) {
        std::vector<std::string> names;
        for (const ClassInfo& one : engine.info().classes) names.push_back(one.name);
        return names;
      });
}
