#include <algorithm>
#include <charconv>
#include <map>
#include <set>

#include "core/volume/json_fields.h"
#include "core/volume/plans_json.h"

namespace unet {
namespace {

constexpr int kMaxLabel = kOutsideLabel - 1;
constexpr int kMaxJsonDepth = 32;

std::optional<int> number_in(std::string_view text) {
  int number = 0;
  const auto [end, fault] = std::from_chars(text.begin(), text.end(), number);
  return fault == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

/// People also put these in quotes.
int label_number(const OrderedJson& value, const std::string& name) {
  const auto quoted = value.is_string() ? number_in(value.get<std::string>()) : std::nullopt;
  return static_cast<int>(json_integer(quoted ? OrderedJson(*quoted) : value,
                                       fmt::format("the label \"{}\"", name), 0, kMaxLabel));
}

/// The Decathlon has numbers for keys, and names for values.
std::vector<VolumeLabels::Class> listed_classes(const OrderedJson& labels) {
  if (!labels.is_object() || labels.size() > kOutsideLabel)
    throw InputError("\"labels\" should give up to {} names a number each, such as {}",
                     kOutsideLabel, R"({"background": 0, "liver": 1})");
  bool by_number = true;
  for (const auto& [key, value] : labels.items())
    by_number = by_number && number_in(key) && value.is_string();

  std::vector<VolumeLabels::Class> classes;
  std::set<std::string> names;
  for (const auto& [key, value] : labels.items()) {
    auto& [name, numbers] = classes.emplace_back();
    name = by_number ? value.get<std::string>() : key;
    if (!names.insert(name).second) throw InputError("two labels are called \"{}\"", name);
    const OrderedJson given = by_number ? OrderedJson(key) : value;
    for (const OrderedJson& number : given.is_array() ? given : OrderedJson::array({given}))
      numbers.push_back(label_number(number, name));
    if (numbers.empty()) throw InputError("the label \"{}\" has no number", name);
  }
  return classes;
}

void take_regions(const OrderedJson& dataset, VolumeLabels& labels) {
  std::erase_if(labels.classes, [](const auto& one) { return std::ranges::max(one.numbers) == 0; });
  if (labels.classes.empty()) throw InputError("\"labels\" has nothing but the background");
  if (!dataset.contains("regions_class_order"))
    throw InputError(
        "its labels are regions, so it needs \"regions_class_order\": the number that each region "
        "paints");
  for (const OrderedJson& number :
       json_list(dataset.at("regions_class_order"), "\"regions_class_order\"", labels.outputs()))
    labels.paint_order.push_back(static_cast<int>(
        json_integer(number, "an entry of \"regions_class_order\"", 0, kMaxLabel)));
}

void take_plain_labels(VolumeLabels& labels) {
  std::ranges::stable_sort(labels.classes, {}, &VolumeLabels::Class::numbers);
  for (int due = 0; const auto& [name, numbers] : labels.classes) {
    if (numbers[0] != due++)
      throw InputError(
          "the label \"{}\" is {}, where {} is due: labels count up from the background's 0, with "
          "no gap and none twice",
          name, numbers[0], due - 1);
    if (name == "background" && numbers[0] != 0)
      throw InputError("the label \"background\" is {}, but must be 0", numbers[0]);
  }
  if (labels.outputs() < 2) throw InputError("\"labels\" has nothing but the background");
  labels.classes[0].name = "background";  // nnU-Net knows it by no other name.
}

}  // namespace

OrderedJson parse_ordered_json(std::string_view text) {
  try {
    return OrderedJson::parse(text, [](int depth, auto /*event*/, OrderedJson& /*value*/) {
      if (depth > kMaxJsonDepth) throw InputError("it is nested over {} deep", kMaxJsonDepth);
      return true;
    });
  } catch (const OrderedJson::exception& error) {
    const std::string_view cause = error.what();
    throw InputError("it is not valid JSON: {}", cause.substr(cause.find("] ") + 2));
  }
}

std::vector<std::string> read_channel_names(const OrderedJson& dataset) {
  const bool decathlon = !dataset.contains("channel_names") && dataset.contains("modality");
  const std::string key = decathlon ? "modality" : "channel_names";
  const OrderedJson& listed = json_field(dataset, key);
  const auto refuse = [&] {
    throw InputError("\"{}\" should name 1 to {} channels, counted from 0, such as {}", key,
                     kMaxVolumeChannels, R"({"0": "CT"})");
  };
  if (!listed.is_object() || listed.empty() || std::ssize(listed) > kMaxVolumeChannels) refuse();
  std::map<int, std::string> by_number;
  for (const auto& [number, name] : listed.items()) {
    if (!name.is_string()) refuse();
    by_number.emplace(number_in(number).value_or(-1), name.get<std::string>());
  }
  std::vector<std::string> names(listed.size());
  for (int c = 0; c < std::ssize(names); ++c) {
    if (!by_number.contains(c)) refuse();
    names[c] = by_number.at(c);
  }
  return names;
}

VolumeLabels read_volume_labels(const OrderedJson& dataset) {
  VolumeLabels labels{listed_classes(json_field(dataset, "labels"))};
  auto& classes = labels.classes;
  if (const auto ignore = std::ranges::find(classes, "ignore", &VolumeLabels::Class::name);
      ignore != classes.end()) {
    if (ignore->numbers.size() > 1) throw InputError("the label \"ignore\" cannot be a region");
    labels.ignore = ignore->numbers[0];
    classes.erase(ignore);
  }
  int highest = 0;
  for (const auto& one : classes) highest = std::max(highest, std::ranges::max(one.numbers));
  if (labels.ignore.value_or(highest + 1) != highest + 1)
    throw InputError("the label \"ignore\" is {}, but must follow the highest other, as {}",
                     *labels.ignore, highest + 1);

  if (std::ranges::any_of(classes, [](const auto& one) { return one.numbers.size() > 1; })) {
    take_regions(dataset, labels);
  } else {
    take_plain_labels(labels);
  }
  return labels;
}

IntensityScheme scheme_for(std::string channel_name) {
  for (char& c : channel_name) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  if (channel_name == "ct") return IntensityScheme::kCt;
  if (channel_name == "nonorm") return IntensityScheme::kNone;
  if (channel_name == "rescale_to_0_1") return IntensityScheme::kRescale;
  if (channel_name == "rgb_to_0_1") return IntensityScheme::kRgb;
  return IntensityScheme::kZScore;
}

OrderedJson dataset_json(const VolumePlans& plans) {
  OrderedJson dataset;
  for (int c = 0; const ChannelPlan& channel : plans.channels)
    dataset["channel_names"][std::to_string(c++)] = channel.name;
  OrderedJson& labels = dataset["labels"];
  labels["background"] = 0;
  for (const auto& [name, numbers] : plans.labels.classes)
    labels[name] = numbers.size() == 1 ? OrderedJson(numbers[0]) : OrderedJson(numbers);
  if (plans.labels.ignore) labels["ignore"] = *plans.labels.ignore;
  if (plans.labels.has_regions()) dataset["regions_class_order"] = plans.labels.paint_order;
  dataset["file_ending"] = plans.file_ending;
  return dataset;
}

}  // namespace unet
