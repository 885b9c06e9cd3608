#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include "core/error.h"
#include "core/file.h"
#include "data/decode/exif.h"
#include "data/decode/open.h"
#include "data/encode/png.h"
#include "tests/support/files.h"
#include "tests/support/images.h"

namespace unet::test {
namespace {

// These also run in a program whose only decoder is stb_image.

using namespace std::string_literals;

class Decode : public testing::Test {
 protected:
  /// Whatever it holds, since formats are told by content.
  std::filesystem::path file(const std::string& bytes) const {
    write_file(folder / "f.png", bytes);
    return folder / "f.png";
  }
  std::vector<int> samples(const std::string& bytes) const { return samples_of(file(bytes)); }
  std::string refusal(const std::string& bytes) const {
    return message_of<InputError>([&] { samples(bytes); });
  }
  static std::string repeated(const std::string& pixel, int count) {
    std::string all;
    for (int i = 0; i < count; ++i) all += pixel;
    return all;
  }

  TempFolder folder;
};

TEST_F(Decode, PngsKeepTheirStoredValues) {
  EXPECT_THAT(samples(png({{1, 1}, 8, 6}, "\x01\x02\x03\x00"s)), ElementsAre(1, 2, 3, 0));
  EXPECT_THAT(samples(png({{1, 2}, 4, 3, "abcdef"}, "\x10")), ElementsAre(1, 0));
  EXPECT_THAT(samples(png({{1, 4}, 2}, "\x1B")), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(samples(png({{1, 3}, 1}, "\xA0")), ElementsAre(1, 0, 1));
  EXPECT_THAT(samples(png({{1, 2}, 16}, "\x00\x03\x01\x00"s)), ElementsAre(3, 256));
}

TEST_F(Decode, PalettesGiveIndicesAndColours) {
  const std::string indices = "\0\1\2\2\1\1"s;
  for (const std::string& bytes :
       {png({{2, 3}, 8, 3, "abcdefabc"}, indices), bmp({2, 3}, "abcdefabc", indices),
        gif({2, 3}, "abcdefabc", indices)}) {
    EXPECT_THAT(samples(bytes), ElementsAre(0, 1, 2, 2, 1, 1)) << bytes.substr(0, 3);
    EXPECT_THAT(data::open_image(file(bytes))->info().palette.at(1), ElementsAre('d', 'e', 'f'));
  }
}

TEST_F(Decode, JpegsOfEveryKindGiveTheirColours) {
  const auto expect = [&](const JpegForm& form, const std::string& pixel,
                          const std::vector<int>& want) {
    const std::vector<int> got = samples(jpeg(form, repeated(pixel, 20 * 20)));
    ASSERT_EQ(got.size(), 400 * want.size());
    for (size_t i = 0; i < got.size(); ++i) ASSERT_NEAR(got[i], want[i % want.size()], 2);
  };
  expect({{20, 20}, 1}, "d", {100});
  expect({{20, 20}, 3}, "\xC8\x64\x32", {200, 100, 50});
  expect({{20, 20}, 3, true}, "\xC8\x64\x32", {200, 100, 50});
  expect({{20, 20}, 4}, "\xC8\x64\xFF\x80", {100, 50, 128});
}

TEST_F(Decode, EachOrientationIsApplied) {
  // What Pillow's exif_transpose makes of the rows 123 and 456.
  const std::vector<std::string> upright{"123456", "321654", "654321", "456123",
                                         "142536", "415263", "635241", "362514"};
  for (int orientation = 1; orientation <= 8; ++orientation) {
    const auto path =
        file(png({.size = {2, 3}, .exif = exif(orientation, orientation % 2 == 0)}, "123456"));
    const std::vector<int> got = samples_of(path);
    EXPECT_EQ(std::string(got.begin(), got.end()), upright[orientation - 1]);
    EXPECT_EQ(data::open_image(path)->info().extent.h, orientation < 5 ? 2 : 3);
  }
  const auto sideways = file(jpeg({{8, 40}, 1, false, exif(6)}, std::string(320, 'a')));
  EXPECT_EQ(data::read_image(sideways).info.extent, (Extent{40, 8}));
}

RC_GTEST_PROP(Exif, AnyDamageLeavesAnOrientation, (char value, bool little)) {
  const int orientation = *rc::gen::resize(100, rc::gen::inRange(1, 9));
  std::string block = exif(orientation, little);
  RC_ASSERT(data::exif_orientation(block) == orientation);
  const auto place = rc::gen::resize(100, rc::gen::inRange<size_t>(0, block.size()));
  block[*place] = value;
  // On the heap, where a sanitizer sees any read past its end.
  const std::vector<char> cut(block.begin(), block.begin() + static_cast<ptrdiff_t>(*place) + 1);
  const int found = data::exif_orientation({cut.data(), cut.size()});
  RC_ASSERT((found >= 1 && found <= 8));
}

TEST_F(Decode, DamageIsRefusedWithItsCause) {
  const std::string good = png({{1, 2}}, "ab");
  for (const std::string& whole :
       {good, jpeg({{32, 32}}, std::string(3072, 'd')), bmp({1, 4}, "abcdef", "\0\1\0\1"s)}) {
    for (size_t size = 8; size < whole.size(); ++size) {
      ASSERT_THAT(refusal(whole.substr(0, size)), AllOf(HasSubstr("f.png"), HasSubstr("truncated")))
          << size << " of " << whole.size();
    }
  }
  std::string flipped = good;
  flipped[good.size() - 22] ^= 1;
  EXPECT_THAT(refusal(flipped), HasSubstr("corrupt"));
  EXPECT_THAT(refusal(""), HasSubstr("empty"));
  EXPECT_THAT(refusal("plain text"), HasSubstr("corrupt"));
}

TEST_F(Decode, AClaimPastTheLimitsOrTheFileIsRefusedFromTheHeader) {
  for (const Extent claim : {Extent{1, 1'000'001}, {900'000, 900'000}, {30'000, 30'000}}) {
    EXPECT_THAT(message_of<InputError>([&] { data::open_image(file(png({claim}, "ab"))); }),
                HasSubstr("pixels"));
  }
}

RC_GTEST_FIXTURE_PROP(Decode, AnyChangedByteIsReadOrRefused, (char value)) {
  std::string bytes = *rc::gen::element(png({{2, 3}, 8, 3, "abcdef", exif(6)}, "\0\1\0\1\1\1"s),
                                        jpeg({{8, 8}, 1, false, exif(3)}, std::string(64, 'a')));
  bytes[*rc::gen::resize(100, rc::gen::inRange<size_t>(0, bytes.size()))] = value;
  try {
    RC_ASSERT(!samples(bytes).empty());
  } catch (const InputError& error) {
    RC_ASSERT(std::string(error.what()).starts_with(folder.path().string()));
  }
}

TEST_F(Decode, WhatIsWrittenIsReadBack) {
  data::Raster wide{{.extent = {2, 1}, .bands = 3, .sample = data::Sample::kU16}};
  for (size_t i = 0; i < wide.pixels.size(); ++i) wide.pixels[i] = static_cast<std::byte>(200 - i);
  EXPECT_THAT(samples(data::encode_png(wide)), testing::ElementsAreArray(wide.samples<uint16_t>()));
  data::Raster labels = data::Raster::of({1, 3}, 1, std::vector<uint8_t>{0, 9, 254});
  labels.info.palette = data::class_palette();
  EXPECT_THAT(samples(data::encode_png(labels)), ElementsAre(0, 9, 254));
  EXPECT_THAT(labels.info.palette[15], ElementsAre(192, 128, 128));  // PASCAL VOC's "person".
}

}  // namespace
}  // namespace unet::test
