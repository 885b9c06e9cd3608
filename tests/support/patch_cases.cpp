#include "tests/support/patch_cases.h"

#include <string>
#include <utility>

#include "core/file.h"
#include "core/format.h"

namespace unet::test {
namespace {

template <class T>
void write_nrrd(const std::filesystem::path& path, const Volume<T>& volume) {
  const std::string header = fmt::format(
      "NRRD0004\ntype: {}\ndimension: 3\nsizes: {} {} {}\nendian: little\nencoding: raw\n\n",
      sizeof(T) == 1 ? "uint8" : "float", volume.size[2], volume.size[1], volume.size[0]);
  write_file(path, header + std::string(reinterpret_cast<const char*>(volume.values.data()),
                                        volume.values.size() * sizeof(T)));
}

}  // namespace

VolumePlans plain_plans(const Index3& patch, int64_t channels) {
  VolumePlans plans;
  plans.channels.assign(channels, {.scheme = IntensityScheme::kNone});
  plans.labels.classes = {{"background", {0}}, {"one", {1}}, {"two", {2}}};
  plans.network.patch_size = patch;
  plans.network.is_2d = patch[0] == 1;
  plans.mirror_axes[0] = !plans.network.is_2d;
  return plans;
}

Volume<float> noise_volume(const Index3& size, uint64_t seed) {
  Volume<float> volume(size);
  for (int64_t i = 0; i < voxels_in(size); ++i)
    volume.values[i] = static_cast<float>(3 + 4 * Random(seed).uniform(i));
  return volume;
}

void PatchCases::add(const std::vector<Volume<float>>& channels, const LabelVolume& labels) {
  const int64_t index = std::ssize(dataset.cases);
  data::VolumeCase one{fmt::format("case_{}", index)};
  one.images.resize(channels.size());
  for (size_t c = 0; c < channels.size(); ++c) {
    one.images[c] = folder / "images" / fmt::format("{}_{:04}.nrrd", one.name, c);
    write_nrrd(one.images[c], channels[c]);
  }
  one.mask = folder / "masks" / (one.name + ".nrrd");
  write_nrrd(one.mask, labels);

  dataset.survey.labels = plans.labels;
  dataset.survey.checksums.push_back(data::checksum_of(one));
  dataset.survey.fingerprint.cases.push_back({labels.size, box_of(labels.size)});
  dataset.cases.push_back(std::move(one));
  dataset.train.push_back(index);
  dataset.valid.push_back(index);
}

data::CaseStore& PatchCases::open(std::optional<int64_t> budget) {
  store.reset();
  cache.reset();
  cache = std::make_unique<data::Cache>(data::Cache::Options{folder / "cache", budget});
  store = std::make_unique<data::CaseStore>(dataset, plans, *cache);
  return *store;
}

LoadedPatches load_patches(Context& context, data::CaseStore& store,
                           const std::vector<data::PatchRequest>& requests,
                           std::shared_ptr<const RowPartition> partition) {
  data::PatchLoader loader(context, store, std::ssize(requests), data::PatchAugmentations::all());
  loader.start({1, [&](int64_t /*batch*/) { return requests; }, true});
  const data::StagedPatches staged = loader.send(std::move(partition));
  return {download(staged.images({0, staged.count})), download(staged.labels())};
}

}  // namespace unet::test
