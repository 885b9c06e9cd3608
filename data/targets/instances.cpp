// Objects that may touch. Every mask is drawn, with the rims of its objects as a last class.
#include <algorithm>

#include "core/checksum.h"
#include "core/error.h"
#include "core/format.h"
#include "core/image/labels.h"
#include "data/discover/class_list_file.h"
#include "data/image/numbered_mask.h"
#include "data/targets/masks.h"
#include "data/text/text_file.h"

namespace unet::data {
namespace {

/// A word of `--ignore` that stands for a value of numbered masks.
std::optional<int> ignored_number(const std::string& word, const Codes& codes) {
  if (std::ranges::count(codes.names, word) > 0) return std::nullopt;
  if (const std::optional<double> number = parse_finite(word);
      number && std::abs(*number) < kOddColours)
    return static_cast<int>(*number);
  return parse_colour(word);
}

std::vector<int> ignored_numbers(const DataOptions& options, const Codes& codes) {
  std::vector<int> numbers;
  for (const std::string& word : options.ignore) {
    if (const std::optional<int> number = ignored_number(word, codes)) numbers.push_back(*number);
  }
  return numbers;
}

void draw_numbered_masks(const DataOptions& options, Dataset& dataset, const Notice& warn) {
  const auto classes = std::make_shared<ClassTable>();
  const std::vector<int> ignored = ignored_numbers(options, dataset.codes);
  for (int64_t index = 0; index < dataset.size(); ++index) {
    Item& item = dataset.item(index);
    if (item.drawn) continue;
    if (dataset.codes.names.size() > 2) {
      throw InputError(
          "{}: with --instances its values number objects of one class, but the classes are {}; "
          "objects of several classes need shapes, such as COCO's",
          item.target.path.string(), joined(dataset.codes.names));
    }
    classes->use_unnamed(item.target.path);
    item.drawn = mask_of_numbers(classes, item.target, ignored);
    // What is drawn, and so cached, depends on these too.
    for (const int number : ignored)
      item.target.checksum = checksum(std::as_bytes(std::span(&number, 1)), item.target.checksum);
    item.target.checksum += background_among(dataset.codes.names).value_or(0);
  }
  if (classes.use_count() > 1) number_classes(*classes, options, dataset, warn);
}

class Instances final : public MaskTargets {
 public:
  void complete(const DataOptions& options, Dataset& dataset, const Notice& warn) const override {
    draw_numbered_masks(options, dataset, warn);
    Codes& codes = dataset.codes;
    if (std::ssize(codes.names) == kMaxClasses)
      throw InputError("--instances adds a class for the boundaries, and there are {} already",
                       kMaxClasses);
    std::string name = "boundary";
    while (std::ranges::count(codes.names, name) > 0) name += '_';
    codes.values.push_back(static_cast<int>(codes.names.size()));
    codes.names.push_back(name);
    codes.lines.push_back(name);
  }

  void scan_contents(Scanner& scanner) const override {
    const DataOptions& options = scanner.options();
    const Codes& codes = scanner.dataset().codes;
    std::vector<std::string> classes = options.ignore;
    std::erase_if(classes,
                  [&](const std::string& word) { return ignored_number(word, codes).has_value(); });
    scan_masks(scanner, classes);
    scanner.dataset().stats.labelling.reading.ignored = ignored_numbers(options, codes);
  }
};

}  // namespace

const Targets& instance_targets() {
  static const Instances targets;
  return targets;
}

}  // namespace unet::data
