#include <gtest/gtest.h>

#include "core/file.h"
#include "core/volume/plans_json.h"
#include "nn/weights/model_file.h"
#include "nn/weights/nnunet_folder.h"
#include "tests/nn/volume/recorded.h"
#include "tests/support/process.h"

namespace unet::test {
namespace {

namespace fs = std::filesystem;

class NnUNetResults : public testing::Test {
 protected:
  NnUNetResults() {
    create_directory(results.parent_path());
    fs::copy(recorded.results(), results, fs::copy_options::recursive);
  }

  /// With the value at a JSON pointer in that file replaced.
  std::string fault_with(const char* file, const char* pointer, const OrderedJson& value) const {
    const std::string before = read_file(results / file);
    OrderedJson json = parse_ordered_json(before);
    json[OrderedJson::json_pointer(pointer)] = value;
    write_file(results / file, dump_json(json));
    std::string fault = message_of<InputError>([&] { open_any_model(results); });
    write_file(results / file, before);
    return fault;
  }
  static int64_t members_of(const fs::path& path) {
    return read_model_info(*open_any_model(path)).members;
  }

  RecordedCase recorded{"mri"};
  TempFolder folder;
  fs::path results = folder / "Dataset001" / "results";
};

TEST_F(NnUNetResults, AnyOfItsFoldersOpensAndNoFoldIsLeftOutInSilence) {
  EXPECT_EQ(members_of(results), 2);
  EXPECT_EQ(members_of(results.parent_path()), 2);
  EXPECT_EQ(members_of(results / "fold_1" / ""), 1);
  fs::copy(results / "fold_0", results / "fold_all");
  EXPECT_EQ(members_of(results), 2);

  fs::rename(results / "fold_1/checkpoint_final.pth", results / "fold_1/checkpoint_best.pth");
  EXPECT_EQ(members_of(results / "fold_1/checkpoint_best.pth"), 1);
  EXPECT_THAT(message_of<InputError>([&] { members_of(results); }),
              HasSubstr("fold_1 has no checkpoint_final.pth"));
  fs::resize_file(results / "fold_0/checkpoint_final.pth", 3000);
  EXPECT_THAT(message_of<InputError>([&] { members_of(results / "fold_0"); }),
              HasSubstr("checkpoint_final.pth"));
}

TEST_F(NnUNetResults, WhatLibunetLacksIsRefusedByName) {
  const std::string own = "/configurations/parent/";
  const auto in_plans = [&](const std::string& pointer, const OrderedJson& value) {
    return fault_with("plans.json", (own + pointer).c_str(), value);
  };
  EXPECT_THAT(in_plans("previous_stage", "3d_lowres"), HasSubstr("cascade"));
  EXPECT_THAT(in_plans("architecture/network_class_name", "a.MedNeXt"), HasSubstr("a MedNeXt"));
  EXPECT_THAT(in_plans("architecture/arch_kwargs/nonlin", "torch.nn.GELU"), HasSubstr("GELU"));
  EXPECT_THAT(in_plans("architecture/arch_kwargs/nonlin_kwargs/negative_slope", 0.2),
              HasSubstr("0.2"));
  EXPECT_THAT(in_plans("resampling_fn_data", "resample_torch_fornnunet"),
              HasSubstr("resample_torch"));
  EXPECT_THAT(in_plans("resampling_fn_data_kwargs/order", 1), HasSubstr("order is 1"));
  EXPECT_THAT(in_plans("normalization_schemes/0", "Own"), HasSubstr("by Own"));
  EXPECT_THAT(in_plans("inherits_from", "own"), HasSubstr("inherit from each other"));
  EXPECT_THAT(in_plans("patch_size/1", 11), HasSubstr("no multiple"));
  EXPECT_THAT(in_plans("spacing/1", "wide"), HasSubstr("plans.json"));
  EXPECT_THAT(fault_with("dataset.json", "/labels/right", 3),
              AllOf(HasSubstr("dataset.json"), HasSubstr("no gap")));
  EXPECT_THAT(fault_with("dataset.json", "/labels/more", 3), HasSubstr("results"));
}

TEST(NnUNetExport, AFolderComesBackAsTheSameModel) {
  for (const char* name : {"mri", "ct", "sagittal", "slices", "turned"}) {
    const TempFolder folder;
    const auto model = open_any_model(RecordedCase(name).results());
    save_nnunet_folder(folder / "out", *model);
    const auto back = open_any_model(folder / "out");
    EXPECT_EQ(*read_model_info(*back).volume, *read_model_info(*model).volume) << name;
    for (const auto& [key, entry] : model->entries())
      EXPECT_EQ(back->read_bytes(key), model->read_bytes(key)) << key;
    EXPECT_THAT(message_of<InputError>([&] { save_nnunet_folder(folder / "out", *model); }),
                HasSubstr("name a new folder"));
  }
}

TEST(NnUNetPlans, ThoseFromBeforeVersion23AreRead) {
  const VolumePlans plans = read_plans(
      parse_ordered_json(R"({"transpose_forward": [0, 1, 2],
        "foreground_intensity_properties_per_channel": {"0": {}}, "configurations": {"2d": {
        "patch_size": [16, 8], "spacing": [1, 2], "normalization_schemes": ["NoNormalization"],
        "use_mask_for_norm": [false], "UNet_class_name": "PlainConvUNet",
        "UNet_base_num_features": 32, "unet_max_num_features": 100,
        "n_conv_per_stage_encoder": [2, 2, 2], "n_conv_per_stage_decoder": [2, 2],
        "conv_kernel_sizes": [[3, 3], [3, 3], [3, 3]],
        "pool_op_kernel_sizes": [[1, 1], [2, 2], [2, 1]]}}})"),
      parse_ordered_json(R"({"modality": {"0": "x"}, "labels": {"1": "cell", "0": "Background"}})"),
      "2d");
  EXPECT_THAT(plans.network.features, ElementsAre(32, 64, 100));
  EXPECT_EQ(plans.network.total_stride(2), (Index3{1, 4, 2}));
  EXPECT_EQ(plans.spacing, (Spacing{1, 1, 2}));
  EXPECT_EQ(plans.labels.classes[1].name, "cell");
}

TEST_F(NnUNetResults, ABadCaseIsReportedAndTheOthersAreDone) {
  const fs::path scans = folder / "scans";
  fs::copy(recorded.folder / "scan", scans);
  for (const char* name : {"alone_0000.nii.gz", "cut_0000.nii.gz", "cut_0001.nii.gz"})
    fs::copy(scans / "case_0000.nii.gz", scans / name);
  fs::resize_file(scans / "cut_0001.nii.gz", 900);
  const Words predict{"unet_predict", results, scans, "--out", folder / "out", "--devices", "cpu"};
  const Outcome outcome = run(predict + Words{"--overlay"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("alone"), HasSubstr("cut_0001.nii.gz")));
  EXPECT_THAT(outcome.out, HasSubstr("wrote 1 of 3"));
  EXPECT_TRUE(exists(folder / "out/case.nii.gz") && exists(folder / "out/case.overlay.png"));
  EXPECT_EQ(count_files(folder / "out"), 2);
  EXPECT_THAT(run(predict + Words{"--tile", "8"}).err, HasSubstr("--tile does not go"));

  const fs::path single = scans / "single.nii.gz";
  fs::copy(scans / "case_0000.nii.gz", single);
  EXPECT_THAT(run({"unet_predict", RecordedCase("ct").results(), single, "--out", scans}).err,
              HasSubstr("would overwrite"));
}

}  // namespace
}  // namespace unet::test
