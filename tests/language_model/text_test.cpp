#include "nn/weights/safetensors.h"
#include "tests/language_model/runs.h"

namespace unet::test {
namespace {

namespace fs = std::filesystem;

class LanguageModelText : public LanguageRuns, public testing::Test {
 protected:
  std::string tokens_of(const std::string& document) const {
    write_file(folder / "document", document);
    std::string tokens = succeed({"language_model", "tokenize", folder / "document"});
    std::ranges::replace(tokens, '\n', ' ');
    return tokens;
  }
};

// The expected tokens are those of fastai's rules and spaCy.
TEST_F(LanguageModelText, FollowsFastaisRules) {
  EXPECT_EQ(tokens_of("I DON'T like McCoy's well-known Café."),
            "xxbos i xxup do n't like mccoy 's well - known xxmaj café . ");
  EXPECT_EQ(tokens_of("Soooo no no no, a/b #1 costs 3.50!"),
            "xxbos s xxrep 4 o xxwrep 3 no , a / b # 1 costs 3.50 ! ");
  EXPECT_EQ(tokens_of("a <unk> &lt; b<br />caf&eacute; 1 @.@ 5 wait...\n\nÉTÉ"),
            "xxbos a xxunk < b \\n café 1.5 wait … \\n\\n été ");
}

TEST_F(LanguageModelText, ReadsFilesAsWindowsSavesThem) {
  EXPECT_EQ(tokens_of("\xEF\xBB\xBFOne\r\ntwo\r\n\r\nthree\r\n"), tokens_of("One\ntwo\n\nthree"));
}

TEST_F(LanguageModelText, LearnsAndGoesOnFromAPrompt) {
  succeed(train("run", {"--embedding", "24", "--hidden", "24", "--epochs", "30", "--lr", "3e-2",
                        "--drop-mult", "0"}));
  const Words generate{"language_model", "generate", folder / "run", "--prompt", "w3 w4"};
  EXPECT_EQ(succeed(generate + Words{"--words", "4", "--temperature", "0"}), "w3 w4 w5 w6 w7 w8\n");
  EXPECT_EQ(succeed(generate), succeed(generate));
  EXPECT_NE(succeed(generate + Words{"--temperature", "2"}),
            succeed(generate + Words{"--temperature", "2", "--seed", "1"}));
}

TEST_F(LanguageModelText, PutsCapitalsAndRepetitionsBack) {
  succeed(train("run", {"--tokens", "fastai", "--epochs", "0"}));
  EXPECT_EQ(succeed({"language_model", "generate", folder / "run", "--words", "0", "--prompt",
                     "The USA said no no no !!!\nCafé"}),
            "The USA said no no no !!!\nCafé\n");
}

TEST_F(LanguageModelText, TheEncoderIsTheModelWithoutItsDecoder) {
  succeed(train("run"));
  const SafetensorsReader model(folder / "run/model.safetensors");
  const SafetensorsReader encoder(folder / "run/encoder.safetensors");
  EXPECT_EQ(encoder.entries().size(), model.entries().size() - 2);
  for (const auto& [key, entry] : encoder.entries())
    EXPECT_EQ(encoder.read_floats(key), model.read_floats("0." + key));
}

TEST_F(LanguageModelText, RefusesTextThatMakesNoBatch) {
  for (const char* kind : {"fastai", "spaces"}) {
    write_file(text / "train.txt", "\xEF\xBB\xBF \r\n");
    EXPECT_THAT(refusal(train("run", {"--tokens", kind})), HasSubstr("train.txt is empty"));
  }
  write_file(text / "train.txt", "one two three four five");
  EXPECT_THAT(refusal(train("run", {"--devices", "cpu,cpu"})),
              AllOf(HasSubstr("shorter than a batch"), HasSubstr("--batch-size 5 needs 6")));
  write_file(text / "train.txt", "fine\ncaf\xE9 au lait");
  EXPECT_THAT(refusal(train("run")), HasSubstr("train.txt: line 2 is not UTF-8"));
  fs::remove(text / "train.txt");
  EXPECT_THAT(refusal(train("run")), HasSubstr("train.txt and valid.txt"));
  EXPECT_FALSE(exists(folder / "run"));
}

TEST_F(LanguageModelText, RefusesAVocabularyThatDoesNotFitTheWeights) {
  succeed(train("first", {"--epochs", "0"}));
  const Words generate{"language_model", "generate", folder / "first", "--prompt", "w1"};
  const Words fine_tune = train("second", {"--init", folder / "first"});
  EXPECT_THAT(refusal(fine_tune + Words{"--hidden", "9"}), HasSubstr("but --init has 10"));

  const std::string vocab = read_file(folder / "first/vocab.txt");
  write_file(folder / "first/vocab.txt", vocab + "more\n");
  for (const Words& command : {generate, fine_tune})
    EXPECT_THAT(refusal(command), AllOf(HasSubstr("has 33 tokens"), HasSubstr("are for 32")));
  write_file(folder / "first/vocab.txt", "other" + vocab);
  EXPECT_THAT(refusal(generate), HasSubstr("has other tokens"));
  fs::remove(folder / "first/vocab.txt");
  EXPECT_THAT(refusal(generate), HasSubstr("no vocab.txt"));
  EXPECT_THAT(refusal(fine_tune + Words{"--max-vocab", "12"}), HasSubstr("another vocabulary"));
}

TEST_F(LanguageModelText, ResumesOnlyTheSameRun) {
  succeed(train("run"));
  EXPECT_THAT(refusal(train("run")), HasSubstr("pass --resume"));
  EXPECT_THAT(refusal(train("run", {"--resume", "--hidden", "9"})), HasSubstr("--hidden was 10"));
  write_file(text / "valid.txt", words(60, 3));
  EXPECT_THAT(refusal(train("run", {"--resume"})), HasSubstr("the validation text was"));
}

}  // namespace
}  // namespace unet::test
