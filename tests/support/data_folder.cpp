#include "tests/support/data_folder.h"

#include "core/error.h"
#include "core/file.h"
#include "data/load/loader.h"
#include "data/scan/scanner.h"
#include "tests/support/array.h"
#include "tests/support/target.h"

namespace unet::test {

void DataFolder::put(const std::filesystem::path& name, uint8_t level, Extent size) const {
  put_png(name, size, 1, [level](auto...) { return level; });
}

void DataFolder::put_item(const std::string& name, uint8_t level, Extent size) const {
  put("images/" + name, level, size);
  put("masks/" + name, level, size);
}

void DataFolder::put_png(const std::filesystem::path& name, Extent size, int bands,
                         const SampleAt& sample) const {
  std::string rows;
  for (int64_t i = 0; i < size.pixels() * bands; ++i)
    rows += static_cast<char>(
        static_cast<int>(sample(i / bands / size.w, i / bands % size.w, i % bands)));
  write_file(folder / name, png({size, 8, "-\0\4\2\6"[bands]}, rows));
}

data::Dataset DataFolder::scan(data::DataOptions options, uint64_t seed) {
  options.root = folder.path();
  options.cache.folder = cache.path();
  if (options.valid_share == data::DataOptions().valid_share) options.valid_share = 0;
  const Notice warn = [&](const std::string& text) { warnings += text + '\n'; };
  data::Dataset dataset = data::find_dataset(options, seed, 2, warn);
  data::scan_files(dataset, options, 2, warn);
  return dataset;
}

std::string DataFolder::refusal(const data::DataOptions& options) {
  return message_of<InputError>([&] {
    try {
      scan(options);
    } catch (const BadFiles& files) {
      std::string lines;
      for (const std::string& cause : files.causes()) lines += cause + '\n';
      throw InputError("{}", lines);
    }
  });
}

DataFolder::Seen DataFolder::seen(const data::Dataset& dataset, int64_t item) {
  const auto context = Target{}.open();
  data::Loader loader(*context, dataset, 1);
  loader.start({1, [&](int64_t) { return std::vector{data::central_request(dataset, item)}; }});
  const data::Batch batch = loader.next();
  Seen result{.labels = batch.labels.read<uint8_t>()};
  const auto& [mean, deviation] = dataset.stats.normalization;
  for (const double value : download(batch.images).values) {
    const size_t band = result.levels.size() % mean.size();
    result.levels.push_back(255 * (static_cast<float>(value) * deviation[band] + mean[band]));
  }
  return result;
}

std::vector<std::string> DataFolder::names(const std::vector<data::Item>& items) {
  std::vector<std::string> found;
  found.reserve(items.size());
  for (const data::Item& item : items) found.push_back(item.name);
  return found;
}

}  // namespace unet::test
