#include "nn/train/checkpoint/identity.h"

#include <fmt/format.h>

#include "core/checksum.h"
#include "core/format.h"

namespace unet {
namespace {

std::string spoken(const std::string& value) {
  if (value == "true") return "on";
  if (value == "false") return "off";
  return value.empty() ? "not set" : value;
}

DataListing::Items list(const std::vector<data::Item>& items) {
  DataListing::Items listed;
  for (const data::Item& item : items)
    listed[as_utf8(item.name)] = {item.image.checksum, item.target.checksum};
  return listed;
}

/// A file that comes or goes also moves a random split, so the cause is looked for in both parts.
std::optional<std::string> lone_image(const DataListing& has, const DataListing& lacks) {
  for (const DataListing::Items* part : {&has.train, &has.valid}) {
    for (const auto& [name, checksums] : *part) {
      if (!lacks.train.contains(name) && !lacks.valid.contains(name)) return name;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> first_difference(const Settings& here, const Settings& other,
                                            std::string_view there) {
  for (const auto& [name, value] : here) {
    const auto found = other.find(name);
    if (found == other.end() || found->second == value) continue;
    return fmt::format("{} is {} here, but {} {}", name, spoken(value), spoken(found->second),
                       there);
  }
  return std::nullopt;
}

DataListing DataListing::of(const data::Dataset& dataset) {
  return {list(dataset.train), list(dataset.valid), dataset.codes.lines};
}

std::optional<uint32_t> checksum_of_odd_names(const data::Dataset& dataset) {
  std::optional<uint32_t> sum;
  for (int64_t index = 0; index < dataset.size(); ++index) {
    const data::Item& item = dataset.item(index);
    if (as_utf8(item.name) == item.name) continue;
    const std::string text =
        fmt::format("{} {} {}", item.name, item.image.checksum, item.target.checksum);
    sum = checksum(std::as_bytes(std::span(text)), sum.value_or(0));
  }
  return sum;
}

std::optional<std::string> first_difference(const DataListing& here, const DataListing& other,
                                            std::string_view there) {
  if (const auto name = lone_image(here, other))
    return fmt::format("the image {} is here, but not {}", *name, there);
  if (const auto name = lone_image(other, here))
    return fmt::format("the image {} is missing here, but is {}", *name, there);

  for (const auto part : {&DataListing::train, &DataListing::valid}) {
    const bool fewer = (here.*part).size() < (other.*part).size();
    for (const auto& [name, checksums] : (fewer ? other : here).*part) {
      const DataListing::Items& twins = (fewer ? here : other).*part;
      const auto twin = twins.find(name);
      if (twin == twins.end())
        return fmt::format("the split puts {} otherwise here than {}", name, there);
      if (twin->second == checksums) continue;
      return fmt::format("the {} {} is not the same here as {}",
                         twin->second[0] != checksums[0] ? "image" : "target or mask of", name,
                         there);
    }
  }
  if (here.codes == other.codes) return std::nullopt;
  return fmt::format("the classes in the codes are [{}] here, but [{}] {}", joined(here.codes),
                     joined(other.codes), there);
}

}  // namespace unet
