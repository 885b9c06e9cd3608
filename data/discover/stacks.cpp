#include "data/discover/stacks.h"
#include "core/error.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace unet::data {
namespace {

class StackSplitter {
 public:
  explicit StackSplitter(Dataset& dataset)
      : dataset_(dataset), of_images_(output_of(dataset.task).is_image()) {}

  void run() {
    std::vector<std::pair<Stack, Stack>> stacks;
    for (int64_t index = 0; index < dataset_.size(); ++index) {
      const Item& item = dataset_.item(index);
      stacks.emplace_back(read_stack(item.image.path),
                          item.drawn ? Stack{} : read_stack(item.target.path));
      has_slices_ = has_slices_ || stacks.back().second.size() > 1;
    }
    auto stack = stacks.begin();
    for (std::vector<Item>* part : {&dataset_.train, &dataset_.valid}) {
      for (Item& item : std::exchange(*part, {})) {
        add(std::move(item), stack->first, stack->second, *part);
        ++stack;
      }
    }
  }

 private:
  void add(Item item, Stack image, Stack target, std::vector<Item>& items) {
    // Programs mark pages as channels unless they are told otherwise, but a mask has none.
    if (!of_images_ && target.page_count() > 1 && target.page_count() == image.page_count()) {
      for (Stack* stack : {&image, &target}) {
        const Pages pages = stack->flattened();
        stack->slices.clear();
        for (const uint64_t page : pages) stack->slices.push_back({page});
      }
    }
    const int64_t target_slices = of_images_ ? target.size() : target.page_count();
    const bool is_missing = item.drawn && item.target.path.empty();
    if (target_slices == 1 && !(is_missing && has_slices_ && image.size() > 1)) {
      if (image.size() > 1) {
        item.image.pages = image.flattened();
        dataset_.pages_are_bands = true;
      }
      items.push_back(std::move(item));
      return;
    }
    if (!is_missing && (target_slices != image.size() || target_slices != target.size())) {
      dataset_.faults.push_back(
          fmt::format("{}: it has {} pages, but its image has {}{}", item.target.path.string(),
                      target.page_count(),
                      image.size() == 1 ? "one slice" : fmt::format("{} slices", image.size()),
                      image.size() == 1 && !of_images_
                          ? "; if each page is a class, save them as masks/CLASS/NAME.png"
                          : ""));
      return;
    }
    for (int64_t slice = 0; slice < image.size(); ++slice) {
      Item& one = items.emplace_back(item);
      one.slice = slice;
      one.name = fmt::format("{}[{}]", item.name, slice);
      one.image.pages = image.slices[slice];
      if (!is_missing) one.target.pages = target.slices[slice];
    }
  }

  Dataset& dataset_;
  bool of_images_;
  bool has_slices_ = false;
};

}  // namespace

void split_stacks(Dataset& dataset) {
  StackSplitter(dataset).run();
  if (dataset.train.empty() && !dataset.faults.empty()) throw BadFiles(dataset.faults);
}

}  // namespace unet::data
