#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include "core/error.h"
#include "core/random.h"
#include "nn/weights/pth_file.h"
#include "tests/support/files.h"

namespace unet::test {
namespace {

using namespace std::string_literals;

std::filesystem::path written_by_torch(const std::string& name) {
  return std::filesystem::path(UNET_PTH_FILES) / name;
}

class Pth : public testing::Test {
 protected:
  std::unique_ptr<SafetensorsReader> open(const std::string& bytes) const {
    AtomicFile file(folder.path());
    file.write(bytes);
    file.commit("it's.pth", false);
    return open_weights(folder / "it's.pth");
  }
  std::string refusal(const std::string& bytes) const {
    return message_of<InputError>([&] { open(bytes); });
  }

  /// A state dict of one view of the numbers from 0 up, in the format from before PyTorch 1.6.
  static std::string one_view(int32_t stored, int32_t offset, const std::vector<int32_t>& dims,
                              const std::vector<int32_t>& strides) {
    const auto raw = [](auto value) {
      return std::string(reinterpret_cast<const char*>(&value), sizeof value);
    };
    const auto text = [&](const std::string& word) {
      return 'X' + raw(static_cast<int32_t>(word.size())) + word;
    };
    const auto tuple = [&](const std::vector<int32_t>& values) {
      std::string all = "(";
      for (const int32_t value : values) all += 'J' + raw(value);
      return all + 't';
    };
    std::string bytes = "\x80\2\x8a\n\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.N.N.}" + text("w") +
                        "ctorch._utils\n_rebuild_tensor_v2\n((" + text("storage") +
                        "ctorch\nFloatStorage\n" + text("0") + text("cpu") + 'J' + raw(stored) +
                        "tQJ" + raw(offset) + tuple(dims) + tuple(strides) + "tRs.]" + text("0") +
                        "a." + raw(int64_t{stored});
    for (int32_t i = 0; i < stored; ++i) bytes += raw(static_cast<float>(i));
    return bytes;
  }

  TempFolder folder;
};

TEST_F(Pth, ReadsWhatPyTorchWroteWithoutItsWrappersOrItsOptimiser) {
  for (const char* name : {"zip.pth", "protocol5.pth", "legacy.pth"}) {
    const auto file = open_weights(written_by_torch(name));
    EXPECT_EQ(file->entries().size(), 5U);
    EXPECT_THAT(file->read_floats("plain"), ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11));
    EXPECT_THAT(file->entries().at("turned").dims, ElementsAre(2, 3));
    EXPECT_THAT(file->read_floats("turned"), ElementsAre(1, 5, 9, 2, 6, 10));
    EXPECT_THAT(file->read_floats("inner.half"), ElementsAre(8, 9, 10, 11));
    EXPECT_THAT(file->read_floats("subclass"), ElementsAre(0, 1, 2, 3));
    EXPECT_EQ(file->read_integer("count"), -7);
  }
}

TEST_F(Pth, FindsTheNetworkInWhatTrainingScriptsSave) {
  for (const char* name : {"tutorial.pth", "lightning.pth", "own-key.pth"}) {
    const auto file = open_weights(written_by_torch(name));
    EXPECT_EQ(file->entries().size(), 10U) << name;
    EXPECT_THAT(file->read_floats("layer3.weight"), ElementsAre(3));
  }
  EXPECT_THAT(message_of<InputError>([] { open_weights(written_by_torch("two.pth")); }),
              HasSubstr("'generator' and 'critic'"));
}

TEST_F(Pth, ObjectsAreRefusedWithTheLineThatConvertsThemAndNeverRun) {
  EXPECT_THAT(message_of<InputError>([] { open_weights(written_by_torch("module.pth")); }),
              HasSubstr("weights_only=False).state_dict()"));
  EXPECT_THAT(refusal("\x80\2cfastai.learner\nLearner\n)\x81}b."s),
              AllOf(HasSubstr("learn.export"), HasSubstr(").model.state_dict()"),
                    HasSubstr("it'\\''s.pth'")));

  const std::string command = "touch " + (folder / "ran").string();
  EXPECT_THAT(refusal("\x80\2}U\5modelcos\nsystem\nU"s + static_cast<char>(command.size()) +
                      command + "\x85Rs."),
              HasSubstr(R"(["model"].state_dict())"));
  EXPECT_FALSE(exists(folder / "ran"));
}

TEST_F(Pth, DamageIsNamed) {
  std::string zipped = read_file(written_by_torch("zip.pth"));
  EXPECT_THAT(refusal(zipped.substr(0, zipped.size() / 2)), HasSubstr("cut short"));
  constexpr std::array<float, 2> kStored{10, 11};
  zipped[zipped.find(std::string(reinterpret_cast<const char*>(kStored.data()), sizeof kStored))] ^=
      1;
  EXPECT_THAT(refusal(zipped), HasSubstr("data/0 is damaged"));
  EXPECT_THAT(refusal(one_view(1, 0, {1 << 20, 1 << 20}, {0, 0})), HasSubstr("far larger"));
  // A million lists, each inside the next, and one that holds itself.
  EXPECT_THAT(refusal("\x80\2]2a" + std::string(1'000'000, '\x85') + '.'),
              HasSubstr("no state dict"));
}

RC_GTEST_FIXTURE_PROP(Pth, AnyViewIsReadByItsStridesOrRefusedIfItLeavesItsStorage, ()) {
  const auto axes = *rc::gen::inRange<size_t>(0, 5);
  const auto dims = *rc::gen::container<std::vector<int32_t>>(axes, rc::gen::inRange(1, 4));
  const auto strides = *rc::gen::container<std::vector<int32_t>>(axes, rc::gen::inRange(0, 10));
  const int32_t offset = *rc::gen::inRange(0, 5);
  std::vector<float> want{static_cast<float>(offset)};
  for (size_t axis = 0; axis < axes; ++axis) {
    for (const float start : std::exchange(want, {})) {
      for (int32_t i = 0; i < dims[axis]; ++i)
        want.push_back(start + static_cast<float>(i * strides[axis]));
    }
  }
  const auto last = static_cast<int32_t>(want.back());
  RC_ASSERT(open(one_view(last + 1, offset, dims, strides))->read_floats("w") == want);
  RC_ASSERT_THROWS_AS(open(one_view(last, offset, dims, strides)), InputError);
}

RC_GTEST_FIXTURE_PROP(Pth, AnyDamageIsRefusedOrHarmless, ()) {
  const std::string sound =
      read_file(written_by_torch(*rc::gen::element("legacy.pth"s, "zip.pth"s)));
  const Random dice(*rc::gen::resize(100, rc::gen::arbitrary<uint64_t>()));
  for (uint64_t trial = 0; trial < 10; ++trial) {
    std::string bytes = sound;
    bytes[dice.bits(2 * trial) % bytes.size()] = static_cast<char>(dice.bits(2 * trial + 1));
    try {
      RC_ASSERT(open(bytes)->file().size() < 9 * std::ssize(bytes));
    } catch (const InputError&) {
      // Nothing is wrong with a refusal.
    }
  }
  RC_ASSERT_THROWS_AS(open(sound.substr(0, dice.bits(99) % sound.size())), InputError);
}

}  // namespace
}  // namespace unet::test
