#include "tools/c/unet.h"

#include <algorithm>
#include <array>
#include <new>

#include "core/format.h"
#include "nn/infer/any_predictor.h"
#include "nn/weights/model_folder.h"
#include "tools/c/arguments.h"

// NOLINTBEGIN(readability-identifier-naming)
struct unet_model : unet::SharedModel {
  using SharedModel::SharedModel;
};

struct unet_predictor : unet::AnyPredictor {
  using AnyPredictor::AnyPredictor;
};
struct unet_objects : unet::ObjectMap {};
// NOLINTEND(readability-identifier-naming)

namespace {

using namespace unet;
using tools::read_frame;
using tools::read_tensor;
using tools::required;
using Result = FramePredictor::Result;

/// Fixed, so that telling of a lack of memory takes none.
thread_local std::array<char, 1024> last_error{};

unet_status fail(unet_status status, std::string_view cause) noexcept {
  cause = cause.substr(0, last_error.size() - 1);
  *std::ranges::replace_copy_if(
       cause, last_error.begin(), [](unsigned char c) { return c < ' '; }, '?')
       .out = '\0';
  return status;
}

/// Runs `call`, which says as it goes on what an InputError would be the fault of.
template <class Call>
unet_status guarded(const Call& call) noexcept {
  unet_status blame = UNET_INVALID_ARGUMENT;
  try {
    call(blame);
    return UNET_OK;
  } catch (const DoesNotFit& error) {
    return fail(UNET_OUT_OF_MEMORY, error.what());
  } catch (const OutOfMemory& error) {
    return fail(UNET_OUT_OF_MEMORY, error.what());
  } catch (const std::bad_alloc&) {
    return fail(UNET_OUT_OF_MEMORY, "out of host memory");
  } catch (const NotFinite& error) {
    return fail(UNET_FAILED, error.what());
  } catch (const InputError& error) {
    return fail(blame, error.what());
  } catch (const std::exception& error) {
    return fail(UNET_FAILED, error.what());
  }
}

int32_t task_code(TaskKind task) {
  switch (task) {
    case TaskKind::kSegment: return UNET_SEGMENT;
    case TaskKind::kRestore: return UNET_RESTORE;
    case TaskKind::kClassify: return UNET_CLASSIFY;
    case TaskKind::kMultilabel: return UNET_MULTILABEL;
    case TaskKind::kInstances: return UNET_INSTANCES;
  }
  return -1;
}

Samples input_of(unet_predictor& predictor, const unet_frame* frame) {
  return read_frame(frame, "input", predictor.frames().info().normalization.bands(), true);
}

const ClassInfo& class_of(const unet_model* model, int32_t index) {
  const ClassList& classes = required(model, "model").info().classes;
  if (index < 0 || index >= std::ssize(classes))
    throw InputError("there is no class {}: the model has {}", index, classes.size());
  return classes[index];
}

}  // namespace

const char* unet_last_error() { return last_error.data(); }

const char* unet_version() { return UNET_VERSION; }

unet_status unet_model_load(const char* path, unet_model** model) {
  return guarded([&](unet_status& blame) {
    required(model, "model") = nullptr;
    required(path, "path");
    blame = UNET_BAD_MODEL;
    *model = new unet_model(open_model(path));
  });
}

unet_status unet_model_load_memory(const void* bytes, size_t size, unet_model** model) {
  return guarded([&](unet_status& blame) {
    required(model, "model") = nullptr;
    const char& first = required(static_cast<const char*>(bytes), "bytes");
    if (size > std::string().max_size()) throw InputError("a size of {} cannot be", size);
    blame = UNET_BAD_MODEL;
    *model = new unet_model(
        std::make_unique<SafetensorsReader>("the model in memory", std::string(&first, size)));
  });
}

void unet_model_free(unet_model* model) { delete model; }

unet_status unet_model_get_info(const unet_model* model, unet_model_info* info) {
  return guarded([&](unet_status& /*blame*/) {
    const ModelInfo& about = required(model, "model").info();
    tools::require_struct_size(required(info, "info").struct_size, sizeof *info, "info");
    const Extent size = about.framing.size / about.scale;
    *info = {info->struct_size,
             about.volume ? UNET_VOLUMES : task_code(about.task),
             static_cast<int32_t>(about.normalization.bands()),
             static_cast<int32_t>(about.outputs()),
             static_cast<int32_t>(about.scale),
             size.h,
             size.w,
             about.normalization.mean.data(),
             about.normalization.deviation.data()};
  });
}

unet_status unet_model_get_class(const unet_model* model, int32_t index, const char** name) {
  return guarded([&](unet_status& /*blame*/) {
    required(name, "name") = nullptr;
    *name = class_of(model, index).name.c_str();
  });
}

unet_status unet_model_get_label(const unet_model* model, int32_t index, int32_t* label) {
  return guarded([&](unet_status& /*blame*/) {
    const int own = class_of(model, index).mask_value;
    required(label, "label") = model->info().volume ? own : index;
  });
}

unet_status unet_predictor_create(const unet_model* model, const unet_options* options,
                                  unet_predictor** predictor) {
  return guarded([&](unet_status& blame) {
    required(predictor, "predictor") = nullptr;
    const ModelInfo& info = required(model, "model").info();
    const auto [device, settings] = tools::read_options(options);
    blame = UNET_NO_DEVICE;
    std::unique_ptr<Context> context = Predictor::open(info, device, settings);
    blame = UNET_BAD_MODEL;
    *predictor = new unet_predictor(*model, device, std::move(context), settings);
  });
}

void unet_predictor_free(unet_predictor* predictor) { delete predictor; }

unet_status unet_predict_frame(unet_predictor* predictor, const unet_frame* input,
                               const unet_frame* output, void* stream) {
  return guarded([&](unet_status& /*blame*/) {
    const ModelInfo& info = required(predictor, "predictor").info();
    const bool restores = info.output().is_image();
    const Samples in = input_of(*predictor, input);
    predictor->frames().predict(
        in, restores ? Result::kRestored : Result::kLabels,
        read_frame(output, "output", restores ? info.outputs() : info.mask_channels(), false),
        stream);
  });
}

unet_status unet_predict_probabilities(unet_predictor* predictor, const unet_frame* input,
                                       const unet_tensor* output, void* stream) {
  return guarded([&](unet_status& /*blame*/) {
    const Samples in = input_of(required(predictor, "predictor"), input);
    predictor->frames().predict(in, Result::kProbabilities, read_tensor(output, "output"), stream);
  });
}

unet_status unet_predict_logits(unet_predictor* predictor, const unet_tensor* input,
                                const unet_tensor* output, void* stream) {
  return guarded([&](unet_status& /*blame*/) {
    const Samples in = read_tensor(input, "input");
    required(predictor, "predictor")
        .frames()
        .predict(in, Result::kLogits, read_tensor(output, "output"), stream);
  });
}

unet_status unet_predictor_synchronize(unet_predictor* predictor) {
  return guarded(
      [&](unet_status& /*blame*/) { required(predictor, "predictor").require_finite(); });
}

unet_status unet_predict_objects(unet_predictor* predictor, const unet_frame* input,
                                 const unet_object_options* options, unet_objects** objects,
                                 void* stream) {
  return guarded([&](unet_status& /*blame*/) {
    required(objects, "objects") = nullptr;
    const Samples in = input_of(required(predictor, "predictor"), input);
    ObjectOptions asked;
    if (options != nullptr) {
      tools::require_struct_size(options->struct_size, sizeof *options, "options");
      asked = {options->threshold, options->min_area};
    }
    *objects = new unet_objects{predictor->frames().find_objects(in, asked, stream)};
  });
}

void unet_objects_free(unet_objects* objects) { delete objects; }

int64_t unet_objects_count(const unet_objects* objects) {
  return objects != nullptr ? std::ssize(objects->objects) : 0;
}

unet_status unet_objects_get(const unet_objects* objects, int64_t index, unet_object* object) {
  return guarded([&](unet_status& /*blame*/) {
    const std::vector<Object>& all = required(objects, "objects").objects;
    tools::require_struct_size(required(object, "object").struct_size, sizeof *object, "object");
    if (index < 0 || index >= std::ssize(all))
      throw InputError("there is no object {}: the frame has {}", index, all.size());
    const auto& [area, x, y, box, confidence, label] = all[index];
    *object = {object->struct_size, label, confidence, area, x, y, box.left, box.top, box.w, box.h};
  });
}

unet_status unet_objects_draw(const unet_objects* objects, uint32_t* numbers, size_t count) {
  return guarded([&](unet_status& /*blame*/) {
    const Extent extent = required(objects, "objects").extent;
    const std::span all(&required(numbers, "numbers"), count);
    if (std::ssize(all) != extent.pixels())
      throw InputError("the frame is {}, but there is room for {} numbers", extent, count);
    for (int64_t y = 0; y < extent.h; ++y)
      objects->draw_numbers(y, all.subspan(y * extent.w, extent.w));
  });
}

unet_status unet_predict_volume(unet_predictor* predictor, const unet_volume* volume,
                                uint8_t* labels, size_t count, unet_progress progress, void* user) {
  return guarded([&](unet_status& /*blame*/) {
    VolumePredictor& volumes = required(predictor, "predictor").volumes();
    required(labels, "labels");
    Scan scan = tools::read_volume(volume, std::ssize(volumes.info().volume->channels), count);
    const LabelVolume result = volumes.predict(std::move(scan), [&](int64_t done, int64_t windows) {
      if (progress != nullptr && progress(user, done, windows) != 0)
        throw Error("the caller has stopped the prediction");
    });
    std::ranges::copy(result.values, labels);
  });
}
