#include "data/volumes/case_survey.h"

#include <algorithm>
#include <string>

#include "core/error.h"
#include "core/format.h"
#include "core/json.h"
#include "core/volume/cropping.h"

namespace unet::data {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ForegroundIntensities, mean, variance, min, max, samples)

namespace {

/// Smaller cases are read sooner than an entry is written.
constexpr int64_t kMinCachedVoxels = int64_t{1} << 20;

std::string packed_survey(const CaseSurvey& survey) {
  Json packed{{"counts", survey.counts}, {"channels", survey.channels}};
  for (const auto& [first, end] : survey.crop) packed["crop"].push_back({first, end});
  return dump_cbor(packed);
}

void unpack_survey(const Cache::Entry& entry, CaseSurvey& survey) {
  std::string bytes(entry.size(), '\0');
  entry.read(0, std::as_writable_bytes(std::span(bytes)));
  const Json packed = parse_cbor(bytes);
  packed.at("counts").get_to(survey.counts);
  packed.at("channels").get_to(survey.channels);
  for (size_t axis = 0; const Json& side : packed.at("crop"))
    survey.crop.at(axis++) = {side.at(0).get<int64_t>(), side.at(1).get<int64_t>()};
}

}  // namespace

LabelCounts count_labels(const LabelVolume& mask) {
  LabelCounts counts{};
  for (const uint8_t label : mask.values) ++counts[label];
  return counts;
}

VolumeHeader read_case_header(const VolumeCase& one) {
  VolumeHeader header = read_scan_header(one.images);
  if (!one.mask.empty()) require_same_grid(read_volume_header(one.mask), header);
  return header;
}

CaseSurvey survey_case(const VolumeCase& one, const VolumeHeader& header, int64_t max_samples,
                       Cache& cache) {
  CaseSurvey survey{.checksum = checksum_of(one)};
  const bool is_cached = header.channels * voxels_in(header.size) >= kMinCachedVoxels;
  const std::string key = fmt::format("survey1-{:08x}-{}x{}-{}", survey.checksum,
                                      joined(header.size, "x"), header.channels, max_samples);
  if (const auto entry = is_cached ? cache.find(key) : std::nullopt) {
    unpack_survey(*entry, survey);
    return survey;
  }

  const Scan scan = read_scan(one.images);
  const LabelVolume mask = one.mask.empty() ? LabelVolume(scan.size()) : read_mask(one.mask, 255);
  if (scan.size() != header.size || mask.size != header.size)
    throw InputError("{}: the case changed while it was read", one.images[0].string());
  survey.crop = nonzero_box(scan);
  survey.counts = count_labels(mask);
  // As in nnU-Net, what is labelled outside the crop does not count for the intensities.
  const bool is_whole = size_of(survey.crop) == mask.size;
  LabelVolume inside;
  if (!is_whole) {
    inside = LabelVolume(mask.size);
    const auto& [slices, rows, columns] = survey.crop;
    for (int64_t z = slices.first; z < slices.end; ++z) {
      for (int64_t y = rows.first; y < rows.end; ++y)
        std::copy_n(mask.row(z, y) + columns.first, columns.size(),
                    inside.row(z, y) + columns.first);
    }
  }
  for (const Volume<float>& channel : scan.channels)
    survey.channels.push_back(
        foreground_intensities(channel, is_whole ? mask : inside, max_samples));

  if (is_cached) {
    const std::string bytes = packed_survey(survey);
    Cache::Draft draft(cache, key, std::ssize(bytes));
    draft.write(std::as_bytes(std::span(bytes)));
    draft.commit();
  }
  return survey;
}

}  // namespace unet::data
