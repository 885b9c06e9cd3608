#include "data/scan/inherited_classes.h"

#include <algorithm>

#include "core/image/labels.h"
#include "core/unicode.h"

namespace unet::data {
namespace {

const ClassInfo* class_named(const ClassList& classes, const std::string& name) {
  const auto found = std::ranges::find(classes, composed(name),
                                       [](const ClassInfo& info) { return composed(info.name); });
  return found == classes.end() ? nullptr : &*found;
}

/// Where no codes say, a value means what it did before.
void take_names(ClassList& classes, const ClassList& earlier) {
  const bool binary =
      classes.size() == 2 && earlier.size() == 2 && classes[0].mask_value == earlier[0].mask_value;
  for (size_t c = 0; c < classes.size(); ++c) {
    const auto same = std::ranges::find(earlier, classes[c].mask_value, &ClassInfo::mask_value);
    if (binary || same != earlier.end()) classes[c].name = binary ? earlier[c].name : same->name;
  }
}

ClassList in_earlier_order(const ClassList& classes, const ClassList& earlier) {
  ClassList all;
  for (ClassInfo info : earlier) {
    if (const ClassInfo* own = class_named(classes, info.name)) {
      info = *own;
    } else {
      while (std::ranges::count(classes, info.mask_value, &ClassInfo::mask_value) +
                 std::ranges::count(all, info.mask_value, &ClassInfo::mask_value) >
             0)
        ++info.mask_value;
    }
    all.push_back(info);
  }
  std::ranges::copy_if(classes, std::back_inserter(all), [&](const ClassInfo& info) {
    return class_named(earlier, info.name) == nullptr;
  });
  return all;
}

}  // namespace

void inherit_classes(Dataset& dataset, const DataOptions& options, bool has_missing_masks) {
  const ClassList& earlier = options.earlier.classes;
  auto& [classes, reading] = dataset.stats.labelling;
  if (earlier.empty()) return;
  if (dataset.codes.names.empty()) take_names(classes, earlier);

  // Drawn masks have their order from ClassTable.
  const uint8_t background = background_of(classes);
  const bool shares_classes = std::ranges::any_of(classes, [&](const ClassInfo& info) {
    return &info != &classes[background] && class_named(earlier, info.name) != nullptr;
  });
  if (shares_classes && !dataset.all_drawn && !reading.threshold &&
      !output_of(dataset.task).is_multilabel()) {
    const ClassList all = in_earlier_order(classes, earlier);
    // Missing masks are drawn with the background's number.
    if (std::ssize(all) <= kMaxClasses &&
        (!has_missing_masks || all[background] == classes[background]))
      classes = all;
  }
  for (ClassInfo& info : classes) {
    const ClassInfo* before = class_named(earlier, info.name);
    if (options.ignore.empty() && before != nullptr) info.ignored = before->ignored;
  }
}

}  // namespace unet::data
