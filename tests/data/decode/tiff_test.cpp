#include <gtest/gtest.h>
#include <tiff.h>
#include "core/error.h"
#include "core/file.h"
#include "data/decode/open.h"
#include "tests/support/files.h"
#include "tests/support/images.h"

namespace unet::test {
namespace {

constexpr Extent kSize{21, 37};

double ramp(int64_t y, int64_t x, int64_t band) {
  return static_cast<double>(2 * y + 3 * x + 10 * band);
}

TEST(Tiff, EveryStorageGivesTheSameSamples) {
  const TempFolder folder;
  const std::vector<TiffForm> forms{{kSize},
                                    {kSize, 1, 16, "wb", COMPRESSION_LZW},
                                    {kSize, 5, 16, "wl", COMPRESSION_ADOBE_DEFLATE, true},
                                    {kSize, 3, 32, "wb", COMPRESSION_LZW, true, true},
                                    {kSize, 6, 8, "w8", COMPRESSION_PACKBITS, false, true},
                                    {.size = kSize, .compression = COMPRESSION_JPEG},
                                    {.size = kSize,
                                     .mode = "w8",
                                     .compression = COMPRESSION_JPEG,
                                     .tiled = true,
                                     .thumbnail_first = true}};
  for (const TiffForm& form : forms) {
    SCOPED_TRACE(&form - forms.data());
    write_tiff(folder / "a.tif", form, ramp);
    const std::vector<int> got = samples_of(folder / "a.tif");
    ASSERT_EQ(std::ssize(got), kSize.pixels() * form.bands);
    for (int64_t i = 0; i < std::ssize(got); ++i) {
      ASSERT_NEAR(got[i], ramp(i / form.bands / kSize.w, i / form.bands % kSize.w, i % form.bands),
                  form.compression == COMPRESSION_JPEG ? 2 : 0);
    }
  }
}

TEST(Tiff, PlanesInLargeStripsAreReadARowAtATime) {
  const TempFolder folder;
  constexpr Extent kLarge{1300, 600};
  for (const int compression : {COMPRESSION_NONE, COMPRESSION_ADOBE_DEFLATE}) {
    write_tiff(folder / "a.tif",
               {.size = kLarge,
                .bits = 16,
                .mode = "wb",
                .compression = compression,
                .planar = true,
                .block = 1200},
               ramp);
    EXPECT_LT(data::open_image(folder / "a.tif")->info().working_bytes, 2 * kLarge.pixels());
    const std::vector<int> got = samples_of(folder / "a.tif");
    int64_t wrong = 0;
    for (int64_t i = 0; i < 3 * kLarge.pixels(); ++i)
      wrong += int{got.at(i) != ramp(i / 3 / kLarge.w, i / 3 % kLarge.w, i % 3)};
    EXPECT_EQ(wrong, 0);
  }
}

TEST(Tiff, WhatASparseFileLeavesOutIsItsNoDataValue) {
  const TempFolder folder;
  for (const auto& [bits, no_data, want] :
       {std::tuple(8, "255", 255), {16, "999", 999}, {8, "", 0}, {8, "-1", 0}}) {
    write_tiff(folder / "a.tif",
               {.size = kSize,
                .bands = 1,
                .bits = bits,
                .compression = COMPRESSION_LZW,
                .tiled = true,
                .no_data = no_data,
                .sparse = true},
               ramp);
    const std::vector<int> got = samples_of(folder / "a.tif");
    EXPECT_EQ(got.at(15), want);
    EXPECT_EQ(got.at(16), ramp(0, 16, 0));
  }
}

TEST(Tiff, ACutFileIsRefused) {
  const TempFolder folder;
  write_tiff(folder / "a.tif", {.size = kSize, .compression = COMPRESSION_LZW}, ramp);
  const std::string whole = read_file(folder / "a.tif");
  for (size_t size = 8; size < whole.size() - 150; size += 97) {
    write_file(folder / "a.tif", whole.substr(0, size));
    ASSERT_THAT(message_of<InputError>([&] { samples_of(folder / "a.tif"); }),
                AllOf(HasSubstr("a.tif"), HasSubstr("truncated")));
  }
}

}  // namespace
}  // namespace unet::test
