#include <stb_image_write.h>
#include <zlib.h>

#include "core/error.h"
#include "core/file.h"
#include "data/codes.h"
#include "data/decode.h"
#include "data/png.h"
#include "tests/support/files.h"

namespace unet::test {
namespace {

using namespace std::string_literals;

std::string big_endian(uint64_t value) {
  return {static_cast<char>(value >> 24), static_cast<char>(value >> 16),
          static_cast<char>(value >> 8), static_cast<char>(value)};
}

std::string chunk(const std::string& typed) {
  return big_endian(typed.size() - 4) + typed +
         big_endian(crc32_z(0, reinterpret_cast<const Bytef*>(typed.data()), typed.size()));
}

/// A PNG of one row, put together by hand.
std::string png(int width, char depth, char colour_type, const std::string& row,
                const std::string& palette = "") {
  const std::string filtered = '\0' + row;
  std::string packed(100, '\0');
  uLongf size = packed.size();
  compress(reinterpret_cast<Bytef*>(packed.data()), &size,
           reinterpret_cast<const Bytef*>(filtered.data()), filtered.size());
  return "\x89PNG\r\n\x1a\n" +
         chunk("IHDR" + big_endian(width) + big_endian(1) + depth + colour_type + "\0\0\0"s) +
         (palette.empty() ? "" : chunk("PLTE" + palette)) + chunk("IDAT" + packed.substr(0, size)) +
         chunk("IEND");
}

class Decode : public testing::Test {
 protected:
  std::filesystem::path file(const std::string& bytes) const {
    write_file(folder / "f.png", bytes);
    return folder / "f.png";
  }
  std::string refusal(const std::string& bytes) const {
    return message_of<InputError>([&] { data::decode_image(file(bytes)); });
  }

  TempFolder folder;
};

TEST_F(Decode, ImagesBecomeRgb) {
  EXPECT_THAT(data::decode_image(file(png(1, 8, 0, "\x07"))).pixels, ElementsAre(7, 7, 7));
  EXPECT_THAT(data::decode_image(file(png(1, 8, 6, "\x01\x02\x03\x00"s))).pixels,
              ElementsAre(1, 2, 3));
  EXPECT_THAT(data::decode_image(file(png(1, 8, 3, "\x01", "abcdef"))).pixels,
              ElementsAre('d', 'e', 'f'));
}

TEST_F(Decode, MasksKeepTheirStoredValues) {
  EXPECT_THAT(data::decode_mask(file(png(2, 4, 3, "\x10", "abcdef"))).values, ElementsAre(1, 0));
  EXPECT_THAT(data::decode_mask(file(png(4, 2, 0, "\x1B"))).values, ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(data::decode_mask(file(png(2, 16, 0, "\x00\x03\x01\x00"s))).values,
              ElementsAre(3, 256));
  EXPECT_THAT(data::decode_mask(file(png(1, 8, 2, "\x05\x05\x05"))).values, ElementsAre(5));
  EXPECT_THAT(message_of<InputError>([&] { data::decode_mask(file(png(1, 8, 2, "abc"))); }),
              HasSubstr("colours"));

  data::write_label_png(folder / "out.png", {{1, 3}, 1, {0, 9, 254}});
  EXPECT_THAT(data::decode_mask(folder / "out.png").values, ElementsAre(0, 9, 254));
}

TEST_F(Decode, DamageIsRefusedWithItsCause) {
  const std::vector<uint8_t> grey(size_t{32} * 32 * 3, 100);
  stbi_write_jpg((folder / "a.jpg").c_str(), 32, 32, 3, grey.data(), 90);
  const std::string jpeg = read_file(folder / "a.jpg");
  EXPECT_NEAR(data::decode_image(file(jpeg)).pixels[500], 100, 1);  // Told by content, not by name.

  const std::string good = png(2, 8, 0, "ab");
  for (const std::string& whole : {good, jpeg}) {
    for (size_t size = 8; size < whole.size(); ++size) {
      ASSERT_THAT(refusal(whole.substr(0, size)), AllOf(HasSubstr("f.png"), HasSubstr("truncated")))
          << size;
    }
  }
  std::string flipped = good;
  flipped[good.size() - 22] ^= 1;
  EXPECT_THAT(refusal(flipped), HasSubstr("corrupt"));
  EXPECT_THAT(refusal(""), HasSubstr("empty"));
  EXPECT_THAT(refusal("plain text"), HasSubstr("neither a PNG nor a JPEG"));
  EXPECT_THAT(refusal(png(100'000'000, 8, 0, "ab")), HasSubstr("pixels"));
}

TEST_F(Decode, CodesComeAsPeopleTypeThem) {
  for (const char* text :
       {"sky\ntall tree", "\xEF\xBB\xBFsky\r\n\r\n tall tree \r\n", "sky, tall tree\n"}) {
    EXPECT_THAT(data::read_codes(file(text)), ElementsAre("sky", "tall tree"));
  }
  EXPECT_THROW(data::read_codes(file("\xFF\xFEs\0k\0y\0"s)), InputError);
  EXPECT_THROW(data::read_codes(file(" \n")), InputError);
}

}  // namespace

}  // namespace unet::test
