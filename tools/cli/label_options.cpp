#include "tools/cli/label_options.h"

#include "data/discover/names.h"
#include "tools/cli/option_kinds.h"

namespace unet::tools {

OptionGroup label_options(LabelOptions& labels) {
  return {
      "Labels",
      {option(
           {"--pair", "IMAGE:MASK",
            "The rule that pairs images with masks. A star stands for the part of the name that "
            "they share, as in '*_training.tif:*_manual1.gif'."},
           [&labels](const std::string& given) {
             labels.pair = data::NameRule::parse(given).text();
           },
           [&labels] { return labels.pair; }),
       enum_option<MissingMasks>({"--missing-masks", "WHAT",
                                  "What to do with an image that has no mask: refuse (the "
                                  "default), background (use it as all background) or skip."},
                                 labels.missing_masks),
       text_option({"--class-field", "NAME",
                    "The GeoJSON property or VIA attribute that holds a shape's class."},
                   labels.class_field),
       option(
           {"--line-width", "PIXELS", "The width at which annotated lines are drawn. Default: 10."},
           [&labels](const std::string& given) {
             labels.line_width = parse_real(given, 1, 10'000);
           },
           [&labels] { return labels.line_width ? fmt::format("{}", *labels.line_width) : ""; }),
       flag("--boxes",
            "Accept labels that are only boxes, and fill them. They are refused otherwise.",
            labels.boxes)}};
}

}  // namespace unet::tools
