#include <gtest/gtest.h>
#include <cmath>
#include <cstring>
#include <future>
#include "core/file.h"
#include "tests/support/c_model.h"
#include "tests/support/target.h"

namespace unet::test {
namespace {

constexpr Extent kSize{57, 70};

std::vector<float> planes_of(const Array& array) {
  const auto [n, h, w, c] = array.shape;
  std::vector<float> planes(array.values.size());
  for (int64_t i = 0; i < std::ssize(planes); ++i)
    planes[i] = static_cast<float>(array.at(i / (c * h * w), i / w % h, i % w, i / (h * w) % c));
  return planes;
}

std::vector<uint8_t> mask_of(unet_predictor* predictor, const unet_frame& input) {
  std::vector<uint8_t> mask(input.height * input.width);
  const unet_frame output = frame_of(mask, {input.height, input.width}, UNET_GREY);
  EXPECT_EQ(unet_predict_frame(predictor, &input, &output, nullptr), UNET_OK) << unet_last_error();
  return mask;
}

class CApiOn : public testing::TestWithParam<Target> {
 protected:
  static int32_t device() { return GetParam().device.gpu.value_or(UNET_CPU); }
};
UNET_TEST_ON(CApiOn, fp32_targets());

TEST_P(CApiOn, FoldedNormsGiveTheLogitsOfThePlainNetwork) {
  for (const int variant : {0, 1, 2, 3, 4}) {
    ModelInfo info = CModel::three_classes();
    info.task = variant == 4 ? TaskKind::kClassify : TaskKind::kSegment;
    if (variant < 4) info.decoder = {static_cast<Norm>(variant), variant == 0, variant == 1};
    const CModel model(info);
    const Array images = Array::normal({2, 37, 50, 3}, 1).rounded(DType::kF32);
    const Array plain = model.plain_logits(images);
    const std::vector<float> want = planes_of(plain);

    std::vector<float> in = planes_of(images);
    std::vector<float> out(want.size());
    const unet_tensor input{in.data(), 2, 3, 37, 50, UNET_HOST};
    const unet_tensor output{out.data(), 2, 3, plain.shape.h, plain.shape.w, UNET_HOST};
    ASSERT_EQ(unet_predict_logits(model.predictor(device()).get(), &input, &output, nullptr),
              UNET_OK)
        << unet_last_error();
    // The softmax of an untrained attention is so sharp that it magnifies rounding.
    const double tolerance = info.decoder.self_attention ? 5e-4 : 5e-5;
    EXPECT_LT(relative_error({plain.shape, {out.begin(), out.end()}},
                             {plain.shape, {want.begin(), want.end()}}),
              tolerance)
        << variant;
  }
}

TEST_P(CApiOn, OverlappingClassesGetAByteAndASigmoidEach) {
  ModelInfo info = CModel::three_classes();
  info.task = TaskKind::kMultilabel;
  const CModel model(info);
  const Extent size = info.framing.size;
  std::vector<uint8_t> rgb = noise_bytes(size.pixels() * 3);
  const Array logits = model.plain_logits(
      Array::of({1, size.h, size.w, 3}, [&](auto, int64_t y, int64_t x, int64_t c) {
        return (rgb[(y * size.w + x) * 3 + c] / 255.0 - info.normalization.mean[c]) /
               info.normalization.deviation[c];
      }));
  std::vector<uint8_t> masks(rgb.size(), 1);
  std::vector<float> sigmoids(rgb.size());
  const unet_frame input = frame_of(rgb, size, UNET_RGB);
  const unet_frame output = frame_of(masks, size, UNET_BANDS);
  const unet_tensor planes{sigmoids.data(), 1, 3, size.h, size.w, UNET_HOST};
  const auto predictor = model.predictor(device());
  ASSERT_EQ(unet_predict_frame(predictor.get(), &input, &output, nullptr), UNET_OK)
      << unet_last_error();
  ASSERT_EQ(unet_predict_probabilities(predictor.get(), &input, &planes, nullptr), UNET_OK);
  for (int64_t i = 0; i < std::ssize(masks); ++i) {
    const double logit = logits.values[i];
    ASSERT_NEAR(sigmoids[i % 3 * size.pixels() + i / 3], 1 / (1 + std::exp(-logit)), 1e-3);
    ASSERT_TRUE(std::abs(logit) < 1e-2 || masks[i] == (logit > 0 ? 255 : 0));
  }
}

TEST_P(CApiOn, ObjectsCoverTheMask) {
  const CModel model;
  const auto predictor = model.predictor(device());
  std::vector<uint8_t> rgb = noise_bytes(kSize.pixels() * 3);
  const unet_frame input = frame_of(rgb, kSize, UNET_RGB);
  const std::vector<uint8_t> mask = mask_of(predictor.get(), input);
  unet_objects* objects = nullptr;
  ASSERT_EQ(unet_predict_objects(predictor.get(), &input, nullptr, &objects, nullptr), UNET_OK)
      << unet_last_error();
  std::vector<uint32_t> numbers(mask.size());
  ASSERT_EQ(unet_objects_draw(objects, numbers.data(), numbers.size()), UNET_OK);
  EXPECT_EQ(std::ranges::count(numbers, 0), std::ranges::count(mask, 0));
  EXPECT_GT(unet_objects_count(objects), 0);
  unet_object object = UNET_OBJECT_INIT;
  for (int64_t index = 0; index < unet_objects_count(objects); ++index) {
    ASSERT_EQ(unet_objects_get(objects, index, &object), UNET_OK);
    const auto first = std::ranges::find(numbers, index + 1) - numbers.begin();
    EXPECT_EQ(object.area, std::ranges::count(numbers, index + 1));
    EXPECT_EQ(object.top, first / kSize.w);
    EXPECT_EQ(object.class_index, mask[first]);
  }
  EXPECT_EQ(unet_objects_get(objects, -1, &object), UNET_INVALID_ARGUMENT);
  EXPECT_EQ(unet_objects_draw(objects, numbers.data(), 1), UNET_INVALID_ARGUMENT);
  unet_objects_free(objects);

  unet_object_options options = UNET_OBJECT_OPTIONS_INIT;
  options.min_area = kSize.pixels() + 1;
  ASSERT_EQ(unet_predict_objects(predictor.get(), &input, &options, &objects, nullptr), UNET_OK);
  EXPECT_EQ(unet_objects_count(objects), 0);
  unet_objects_free(objects);
  options.threshold = 2;
  EXPECT_EQ(unet_predict_objects(predictor.get(), &input, &options, &objects, nullptr),
            UNET_INVALID_ARGUMENT);
}

TEST_P(CApiOn, AFrameOfTheModelsSizeGetsTheLargestLogit) {
  const CModel model;
  constexpr Extent kOwn{40, 48};
  std::vector<uint8_t> rgb = noise_bytes(kOwn.pixels() * 3);
  const Normalization normal = Normalization::imagenet();
  const Array logits = model.plain_logits(
      Array::of({1, kOwn.h, kOwn.w, 3}, [&](auto, int64_t y, int64_t x, int64_t c) {
        return (rgb[(y * kOwn.w + x) * 3 + c] / 255.0 - normal.mean[c]) / normal.deviation[c];
      }));
  const auto predictor = model.predictor(device());
  const unet_frame input = frame_of(rgb, kOwn, UNET_RGB);
  const std::vector<uint8_t> mask = mask_of(predictor.get(), input);
  std::vector<float> chances(3 * kOwn.pixels());
  const unet_tensor output{chances.data(), 1, 3, kOwn.h, kOwn.w, UNET_HOST};
  ASSERT_EQ(unet_predict_probabilities(predictor.get(), &input, &output, nullptr), UNET_OK);

  for (int64_t pixel = 0; pixel < kOwn.pixels(); ++pixel) {
    const double* at = &logits.values[3 * pixel];
    ASSERT_GT(at[mask[pixel]], *std::max_element(at, at + 3) - 1e-3);
    ASSERT_NEAR(chances[kOwn.pixels() + pixel],
                1 / (std::exp(at[0] - at[1]) + 1 + std::exp(at[2] - at[1])), 1e-3);
  }
}

TEST_P(CApiOn, AnyLayoutGivesTheSameAndLeavesItsGapsAlone) {
  for (const ModelInfo& info : {CModel::three_classes(ResizeMode::kPad),
                                CModel::three_classes(ResizeMode::kTile), CModel::enlarger()}) {
    const CModel model(info);
    const auto predictor = model.predictor(device());
    const bool restores = info.task == TaskKind::kRestore;
    const Extent size = kSize * info.scale;
    std::vector<uint8_t> rgb = noise_bytes(kSize.pixels() * 3);
    std::vector<uint8_t> dense(size.pixels() * (restores ? 3 : 1));
    const unet_frame plain_in = frame_of(rgb, kSize, UNET_RGB);
    const unet_frame plain_out = frame_of(dense, size, restores ? UNET_RGB : UNET_GREY);
    ASSERT_EQ(unet_predict_frame(predictor.get(), &plain_in, &plain_out, nullptr), UNET_OK)
        << unet_last_error();
    ASSERT_NE(std::ranges::min(dense), std::ranges::max(dense));

    // BGRA, in rows that are padded and go upwards.
    constexpr int64_t kRow = 601;
    const auto scattered = [](const std::vector<uint8_t>& levels, Extent extent) {
      const int64_t bands = std::ssize(levels) / extent.pixels();
      std::vector<uint8_t> bytes(extent.h * kRow, 77);
      for (int64_t i = 0; i < std::ssize(levels); ++i)
        bytes[(extent.h - 1 - i / bands / extent.w) * kRow +
              i / bands % extent.w * (bands == 3 ? 4 : 1) + bands - 1 - i % bands] = levels[i];
      return bytes;
    };
    std::vector<uint8_t> in = scattered(rgb, kSize);
    std::vector<uint8_t> out(size.h * kRow, 77);
    const unet_frame input{
        &in[(kSize.h - 1) * kRow], kSize.h, kSize.w, -kRow, UNET_BGRA, UNET_HOST};
    const unet_frame output{&out[(size.h - 1) * kRow],        size.h,   size.w, -kRow,
                            restores ? UNET_BGRA : UNET_GREY, UNET_HOST};
    ASSERT_EQ(unet_predict_frame(predictor.get(), &input, &output, nullptr), UNET_OK)
        << unet_last_error();
    EXPECT_EQ(out, scattered(dense, size));
  }
}

TEST(CApi, TellsOfAModelFromMemoryAndOutlivesIt) {
  const CModel file;
  std::string bytes = read_file(file.path());
  unet_model* model = nullptr;
  ASSERT_EQ(unet_model_load_memory(bytes.data(), bytes.size(), &model), UNET_OK);
  bytes = std::string();

  unet_model_info info = UNET_MODEL_INFO_INIT;
  ASSERT_EQ(unet_model_get_info(model, &info), UNET_OK);
  EXPECT_EQ(std::tuple(info.task, info.bands, info.outputs, info.scale, info.height, info.width,
                       info.mean[2], info.deviation[0]),
            std::tuple(UNET_SEGMENT, 3, 3, 1, 40, 48, 0.406F, 0.229F));
  const char* name = nullptr;
  ASSERT_EQ(unet_model_get_class(model, 2, &name), UNET_OK);
  EXPECT_STREQ(name, "café");

  unet_predictor* predictor = nullptr;
  ASSERT_EQ(unet_predictor_create(model, nullptr, &predictor), UNET_OK);
  unet_model_free(model);
  std::vector<uint8_t> grey = noise_bytes(kSize.pixels());
  std::vector<uint8_t> rgb;
  for (const uint8_t level : grey) rgb.insert(rgb.end(), 3, level);
  EXPECT_EQ(mask_of(predictor, frame_of(grey, kSize, UNET_GREY)),
            mask_of(file.predictor().get(), frame_of(rgb, kSize, UNET_RGB)));
  unet_predictor_free(predictor);
}

void expect_failure(unet_status got, unet_status want, const std::string& cause) {
  EXPECT_EQ(got, want) << unet_last_error();
  EXPECT_THAT(unet_last_error(), HasSubstr(cause));
}

TEST(CApi, NullPointersAndWrongSizesGiveCodes) {
  const CModel model;
  const auto invalid = [](unet_status got, const std::string& cause) {
    expect_failure(got, UNET_INVALID_ARGUMENT, cause);
  };
  unet_model* loaded = nullptr;
  unet_predictor* made = nullptr;
  unet_model_info unsized{};
  const char* name = nullptr;
  invalid(unet_model_load(nullptr, &loaded), "path is null");
  invalid(unet_model_load("x", nullptr), "model is null");
  invalid(unet_model_load_memory(nullptr, 8, &loaded), "bytes is null");
  invalid(unet_model_load_memory("x", SIZE_MAX, &loaded), "cannot be");
  invalid(unet_model_get_info(nullptr, &unsized), "model is null");
  invalid(unet_model_get_info(model.get(), nullptr), "info is null");
  invalid(unet_model_get_info(model.get(), &unsized), "struct_size is 0");
  invalid(unet_model_get_class(model.get(), 3, &name), "no class 3");
  invalid(unet_model_get_class(model.get(), 0, nullptr), "name is null");
  invalid(unet_predictor_create(nullptr, nullptr, &made), "model is null");
  invalid(unet_predictor_create(model.get(), nullptr, nullptr), "predictor is null");
  const auto create = [&](const unet_options& options) {
    return unet_predictor_create(model.get(), &options, &made);
  };
  invalid(create({}), "struct_size");
  invalid(create({sizeof(unet_options), UNET_CPU, -1}), "threads -1");
  invalid(create({sizeof(unet_options), UNET_CPU, 1, 5}), "precision 5");
  expect_failure(create({sizeof(unet_options), 999}), UNET_NO_DEVICE, "GPU 999");
  expect_failure(create({sizeof(unet_options), UNET_CPU, 1, UNET_BF16}), UNET_NO_DEVICE, "bf16");
  EXPECT_EQ(made, nullptr);
  unet_model_free(nullptr);
  unet_predictor_free(nullptr);

  const auto predictor = model.predictor();
  std::vector<uint8_t> bytes(kSize.pixels() * 3);
  const unet_frame in = frame_of(bytes, kSize, UNET_RGB);
  const unet_frame out = frame_of(bytes, kSize, UNET_GREY);
  const auto with = [](auto value, auto field, auto changed) {
    value.*field = changed;
    return value;
  };
  const auto predict = [&](const unet_frame& input, const unet_frame& output) {
    return unet_predict_frame(predictor.get(), &input, &output, nullptr);
  };
  invalid(unet_predict_frame(nullptr, &in, &out, nullptr), "predictor is null");
  invalid(unet_predict_frame(predictor.get(), nullptr, &out, nullptr), "input is null");
  invalid(unet_predict_frame(predictor.get(), &in, nullptr, nullptr), "output is null");
  invalid(predict(with(in, &unet_frame::data, nullptr), out), "data is null");
  for (const int64_t height : {int64_t{0}, int64_t{-1}, INT64_MAX, INT64_MIN})
    invalid(predict(with(in, &unet_frame::height, height), out), "cannot be");
  invalid(predict(with(in, &unet_frame::height, 200'000), out), "sides from 1 to");
  for (const int64_t row : {int64_t{209}, int64_t{-209}, INT64_MAX, INT64_MIN})
    invalid(predict(with(in, &unet_frame::row_bytes, row), out), "a row has 210");
  invalid(predict(with(in, &unet_frame::format, 6), out), "no format 6");
  invalid(predict(with(in, &unet_frame::memory, 2), out), "neither");
  invalid(predict(with(in, &unet_frame::memory, UNET_DEVICE), out), "on the CPU");
  invalid(predict(in, with(out, &unet_frame::width, 69)), "room for 1 of 57x69");
  invalid(predict(in, in), "with 1 bands");

  std::vector<float> floats(size_t{3} * 8 * 8);
  const unet_tensor tensor{floats.data(), 1, 3, 8, 8, UNET_HOST};
  const auto logits = [&](const unet_tensor& input, const unet_tensor& output) {
    return unet_predict_logits(predictor.get(), &input, &output, nullptr);
  };
  invalid(unet_predict_logits(nullptr, &tensor, &tensor, nullptr), "predictor is null");
  invalid(unet_predict_probabilities(predictor.get(), &in, nullptr, nullptr), "output is null");
  invalid(unet_predict_probabilities(predictor.get(), &in, &tensor, nullptr),
          "the result is 1 of 57x70");
  invalid(logits(with(tensor, &unet_tensor::channels, 1), tensor), "takes 3 bands");
  invalid(logits(with(tensor, &unet_tensor::batch, INT64_MAX), tensor), "cannot be");
  invalid(logits(tensor, with(tensor, &unet_tensor::batch, 2)), "room for 2");
  invalid(unet_predict_probabilities(CModel(CModel::enlarger()).predictor().get(), &in, &tensor,
                                     nullptr),
          "gives images");
  expect_failure(unet_predict_frame(model.predictor(UNET_CPU, 100'000).get(), &in, &out, nullptr),
                 UNET_OUT_OF_MEMORY, "out of memory by");

  EXPECT_EQ(logits(tensor, tensor), UNET_OK) << "a failure must leave it working";
}

TEST(CApi, DamagedFilesGiveCodes) {
  const CModel file;
  const std::string sound = read_file(file.path());
  const auto open = [](const std::string& bytes) {
    unet_model* model = nullptr;
    unet_predictor* predictor = nullptr;
    const unet_options options{sizeof options, UNET_CPU, 1};
    unet_status status = unet_model_load_memory(bytes.data(), bytes.size(), &model);
    if (status == UNET_OK) status = unet_predictor_create(model, &options, &predictor);
    unet_predictor_free(predictor);
    unet_model_free(model);
    return status;
  };
  unet_model* model = nullptr;
  expect_failure(unet_model_load("no\nfile", &model), UNET_BAD_MODEL, "no?file: cannot open");
  expect_failure(unet_model_load("/", &model), UNET_BAD_MODEL, "/model.safetensors: cannot open");
  for (const size_t size : {size_t{0}, size_t{5}, size_t{100}, sound.size() - 1})
    EXPECT_EQ(open(sound.substr(0, size)), UNET_BAD_MODEL);
  expect_failure(open(sound.substr(0, sound.size() - 4) + "\xff\xff\xff\xff"), UNET_BAD_MODEL,
                 "NaN");

  size_t header = 0;
  std::memcpy(&header, sound.data(), sizeof header);
  int refused = 0;
  for (int trial = 0; trial < 200; ++trial) {
    std::string bytes = sound;
    // Half of them fall in the metadata, which comes first.
    bytes[Random(trial).bits(0) % (trial % 2 == 0 ? header : 900)] = "019-\"{,a\xff"[trial % 9];
    const unet_status status = open(bytes);
    ASSERT_THAT(status, testing::AnyOf(UNET_OK, UNET_BAD_MODEL)) << unet_last_error();
    refused += int{status != UNET_OK};
  }
  EXPECT_GT(refused, 150);
}

TEST(CApi, EightThreadsShareOneModel) {
  const CModel model;
  const auto masks = [&](uint64_t seed) {
    const auto predictor = model.predictor();
    std::vector<std::vector<uint8_t>> all;
    for (const Extent size : {kSize, Extent{20, 31}, kSize}) {
      std::vector<uint8_t> rgb = noise_bytes(size.pixels() * 3, seed);
      all.push_back(mask_of(predictor.get(), frame_of(rgb, size, UNET_RGB)));
    }
    const char* name = nullptr;
    expect_failure(unet_model_get_class(model.get(), 100 + seed, &name), UNET_INVALID_ARGUMENT,
                   std::to_string(100 + seed));
    return all;
  };
  std::vector<std::future<std::vector<std::vector<uint8_t>>>> running;
  running.reserve(8);
  for (uint64_t seed = 0; seed < 8; ++seed)
    running.push_back(std::async(std::launch::async, masks, seed));
  for (uint64_t seed = 0; seed < 8; ++seed) EXPECT_EQ(running[seed].get(), masks(seed));
}

}  // namespace
}  // namespace unet::test
