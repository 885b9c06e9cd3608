#include <gtest/gtest.h>
#include <cstring>
#include "core/file.h"
#include "core/format.h"
#include "tests/support/shapes.h"
#include "tools/cli/console.h"
#include "tools/report/csv.h"
#include "tools/report/html.h"
#include "tools/report/tensorboard.h"
#include "tools/train/repeat_command.h"

namespace unet::test {
namespace {

namespace fs = std::filesystem;
using testing::Not;

TEST(Console, ASlowRateKeepsTwoDigits) {
  EXPECT_EQ(tools::format_rate(1.0 / 140), "0.0071");
  EXPECT_EQ(tools::format_rate(0.864), "0.86");
  EXPECT_EQ(tools::format_rate(140.62), "140.6");
}

class Report : public Shapes, public testing::Test {};

TEST_F(Report, NamesStayTextAndItsCommandRepeatsTheRun) {
  fs::rename(data, folder / "it's $(my) data");
  data = folder / "it's $(my) data";
  write_file(data / "codes.txt", "<script>\n=1+1\na&b\n-x\n");
  for (const char* kind : {"images", "masks"})
    fs::rename(data / kind / "0000.png", data / kind / "<b>.png");
  write_file(data / "valid.txt", "<b>\n0001\n");
  const Outcome outcome = run(train(
      {"--epochs", "2", "--metrics", "iou:<script>", "--ignore=-x", "--augment", "dihedral"}));
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("only 4 steps"));

  const std::string page = read_file(out / "report.html");
  EXPECT_THAT(page,
              AllOf(HasSubstr("After 2 of 2"), HasSubstr("iou:&lt;script&gt;"),
                    HasSubstr("&lt;b&gt;.png"), HasSubstr("a&amp;b"), HasSubstr("Confusion matrix"),
                    HasSubstr("The worst"), HasSubstr("The best")));
  EXPECT_THAT(page, AllOf(Not(HasSubstr("<script")), Not(HasSubstr("<b>.png")),
                          Not(HasSubstr("http:")), Not(HasSubstr("https:"))));

  const size_t start = page.find("unet_train ");
  std::string command = page.substr(start, page.find("</pre>") - start);
  for (const auto& [entity, c] : {std::pair("&#39;", "'"), {"&lt;", "<"}, {"&gt;", ">"}}) {
    for (size_t at = command.find(entity); at != std::string::npos; at = command.find(entity))
      command.replace(at, std::strlen(entity), c);
  }
  const fs::path tools = fs::canonical("/proc/self/exe").parent_path() / "../bin/";
  ASSERT_EQ(run({"/bin/bash", "-c",
                 shell_word(tools) + command + " --out " + shell_word(folder / "again")})
                .status,
            0)
      << command;
  EXPECT_TRUE(read_file(out / "model.safetensors") ==
              read_file(folder / "again/model.safetensors"));
}

TEST(Text, StaysTextInAShellASpreadsheetAndAPage) {
  for (const std::string text :
       {"plain", "", "a b'c\"$(x)`y`\\", "line\nbreak\x1b'", "\xFF", "~", "*"})
    EXPECT_EQ(run({"/bin/bash", "-c", "printf %s " + shell_word(text)}).out, text);
  for (const std::string text : {"=1+1", "+1", "-1", "@A1", " =1"})
    EXPECT_EQ(tools::csv_field(text), '\'' + text);
  EXPECT_EQ(tools::csv_field("\t=a,\"b\""), "\"'\t=a,\"\"b\"\"\"");
  EXPECT_EQ(tools::escaped("<a href=\"x\">&'\xFF"),
            "&lt;a href=&quot;x&quot;&gt;&amp;&#39;\xEF\xBF\xBD");
}

TEST(EventLog, HasARecordAnEpochWhateverAKillLeft) {
  using namespace std::string_literals;
  EXPECT_EQ(tools::crc32c("123456789"), 0xE3069283);  // The standard's check value.
  const TempFolder folder;
  const fs::path path = folder / "events";
  tools::History history({"dice"});
  tools::EventLog log(path, history);
  history.add({.epoch = 1, .train_loss = 0.5});
  log.add(history, {}, std::nullopt);
  const tools::History after_one = history;
  const std::string one = read_file(path);
  EXPECT_THAT(one, AllOf(HasSubstr("brain.Event:2"), HasSubstr("\x0Atrain_loss\x15\0\0\0\x3F"s),
                         Not(HasSubstr("dice"))));
  history.add({.epoch = 2, .train_loss = 0.25});
  log.add(history, {}, std::nullopt);
  const size_t two = fs::file_size(path);

  fs::resize_file(path, two - 3);
  const tools::EventLog mended(path, history);
  EXPECT_EQ(fs::file_size(path), two);
  const tools::EventLog rewound(path, after_one);
  EXPECT_EQ(read_file(path), one);
}

}  // namespace
}  // namespace unet::test
