#include "data/discover/codes.h"
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include "core/error.h"
#include "core/file.h"
#include "core/format.h"
#include "tests/support/files.h"

namespace unet::test {
namespace {

using namespace std::string_literals;
using data::parse_codes;

TEST(Codes, NamesComeAsPeopleTypeThem) {
  for (const char* text :
       {"sky\ntall tree", "\xEF\xBB\xBFsky\r\n\r\n tall tree \r\n", "sky, tall tree\n"}) {
    EXPECT_THAT(parse_codes(text).names, ElementsAre("sky", "tall tree"));
    EXPECT_EQ(parse_codes(text).form, data::Codes::kNames);
  }
  EXPECT_THAT(parse_codes("background\ntumour grade 2").names,
              ElementsAre("background", "tumour grade 2"));
}

TEST(Codes, ValuesAndColoursStandOnEitherSide) {
  for (const char* text :
       {"0 sky\n128 tall tree", "sky;0\ntall tree;128", "name,value\nsky,0\n\"tall tree\",128"}) {
    EXPECT_THAT(parse_codes(text).names, ElementsAre("sky", "tall tree")) << text;
    EXPECT_THAT(parse_codes(text).values, ElementsAre(0, 128));
  }
  for (const char* text : {"1 2 3\tsky\n255 0 16 road", "name,r,g,b\nsky,1,2,3\nroad,255,0,16",
                           "sky #010203\nroad #FF0010"}) {
    EXPECT_THAT(parse_codes(text).names, ElementsAre("sky", "road")) << text;
    EXPECT_THAT(parse_codes(text).values, ElementsAre(0x010203, 0xFF0010));
    EXPECT_EQ(parse_codes(text).form, data::Codes::kColours);
  }
}

TEST(Codes, NonsenseIsRefused) {
  const auto refusal = [](const std::string& text) {
    return message_of<InputError>([&] { parse_codes(text); });
  };
  EXPECT_THAT(refusal("\xFF\xFEs\0k\0y\0"s), HasSubstr("UTF-8"));
  EXPECT_THAT(refusal(" \n"), HasSubstr("empty"));
  EXPECT_THAT(refusal("a 1\nb 1"), HasSubstr("two classes"));
  const TempFolder folder;
  write_file(folder / "codes.txt", std::string(data::kMaxCodesBytes + 1, 'a'));
  EXPECT_THAT(message_of<InputError>([&] { data::read_codes(folder / "codes.txt"); }),
              HasSubstr("limit"));
}

RC_GTEST_PROP(Codes, AnyTableComesBack, (bool names_first, bool crlf)) {
  const auto word =
      rc::gen::nonEmpty(rc::gen::container<std::string>(rc::gen::elementOf("xyz<=+"s)));
  const std::string gap = *rc::gen::element(","s, "; "s, "\t"s, "  "s);
  std::vector<std::string> names;
  std::vector<int> values;
  std::string text;
  for (int i = *rc::gen::inRange(2, 9); i > 0; --i) {
    names.push_back(*word + " " + std::string(i, 'k'));
    values.push_back(100 * i + *rc::gen::inRange(0, 100));
    text += names_first ? fmt::format("{}{}{}", names.back(), gap, values.back())
                        : fmt::format("{}{}{}", values.back(), gap, names.back());
    text += crlf ? "\r\n" : "\n";
  }
  RC_ASSERT(parse_codes(text).names == names);
  RC_ASSERT(parse_codes(text).values == values);
}

RC_GTEST_PROP(Codes, AnyTextIsReadOrRefused, ()) {
  const auto text = *rc::gen::container<std::string>(rc::gen::elementOf("ab019#,;\t \"\r\n\n"s));
  try {
    const data::Codes codes = parse_codes(text);
    RC_ASSERT(!codes.names.empty());
    RC_ASSERT(codes.values.size() == (codes.form == data::Codes::kNames ? 0 : codes.names.size()));
  } catch (const InputError& error) {
    RC_ASSERT(std::string(error.what()).starts_with("the codes"));
  }
}

}  // namespace
}  // namespace unet::test
