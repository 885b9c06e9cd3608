#include "data/volumes/cases.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "core/checksum.h"
#include "core/error.h"
#include "core/file.h"
#include "data/discover/files.h"
#include "data/volumes/volume_file.h"

namespace unet::data {
namespace {

namespace fs = std::filesystem;

struct NamedFile {
  fs::path path;
  std::string stem;      // From the folder that was searched.
  int64_t channel = -1;  // If its name has one.
};

/// Files of one folder whose names differ only in their last four digits; or one without those.
struct FileGroup {
  std::string name;
  std::vector<NamedFile> files;

  bool counts_from_zero() const {
    int64_t next = 0;
    return std::ranges::all_of(files,
                               [&](const NamedFile& file) { return file.channel == next++; });
  }
  Paths paths() const {
    Paths all;
    all.reserve(files.size());
    for (const NamedFile& file : files) all.push_back(file.path);
    return all;
  }
};

class CaseFinder {
 public:
  explicit CaseFinder(int64_t channels) : channels_(channels) {}

  void add_input(const fs::path& input) {
    noting_faults([&] {
      if (std::error_code error; !is_directory(input, error)) {
        const InputFile readable(input);
        if (volume_ending(input).empty())
          throw InputError("{}: the model takes volumes: {}", input.string(), kVolumeFormats);
        return add_file(input, input.filename());
      }
      const Paths names = list_volumes(input);
      if (names.empty())
        throw InputError("{}: the folder has no volumes: {}", input.string(), kVolumeFormats);
      for (const fs::path& name : names) add_file(input / name, name);
    });
  }

  FoundCases finish() {
    for (FileGroup& group : groups_) {
      std::ranges::stable_sort(group.files, {}, &NamedFile::channel);
      noting_faults([&] { add_group(group); });
    }
    return std::move(found_);
  }

 private:
  template <class Work>
  void noting_faults(const Work& work) {
    try {
      work();
    } catch (const InputError& error) {
      found_.faults.emplace_back(error.what());
    }
  }

  void add_file(const fs::path& path, const fs::path& name) {
    const fs::path folder = resolved(fs::absolute(path).parent_path());
    if (!seen_.insert(folder / path.filename()).second) return;
    NamedFile file{path, volume_stem(name)};
    const std::optional<ChannelName> split = ChannelName::of(file.stem);
    if (!split) return groups_.push_back({file.stem, {file}});
    file.channel = split->channel;
    const auto [place, is_new] = places_.try_emplace(
        folder / (fs::path(split->case_name).filename() += volume_ending(path)), groups_.size());
    if (is_new) groups_.push_back({split->case_name});
    groups_[place->second].files.push_back(file);
  }

  /// Whether files that are each all that the model takes seem to be one case all the same.
  static bool looks_like_one_case(const FileGroup& group) {
    constexpr size_t kMaxUsualChannels = 8;
    if (!group.counts_from_zero() || group.files.size() > kMaxUsualChannels) return false;
    try {
      return read_scan_header(group.paths()).channels == std::ssize(group.files);
    } catch (const InputError&) {
      return false;
    }
  }

  void add_group(const FileGroup& group) {
    const NamedFile& first = group.files[0];
    const int64_t count = std::ssize(group.files);
    if (count == channels_ && group.counts_from_zero()) return add_case(group.name, group.paths());
    if (count == 1 && first.channel <= 0 && (first.channel < 0 || channels_in(first) > 1))
      return add_whole(group.name, first);
    // Some sets number their cases so, as in amos_0001.nii.gz.
    if (channels_ == 1 ? !looks_like_one_case(group) : channels_in(first) == channels_) {
      for (const NamedFile& file : group.files) noting_faults([&] { add_whole(file.stem, file); });
      return;
    }
    for (int64_t channel = 0; channel < channels_; ++channel) {
      if (channel < count && group.files[channel].channel == channel) continue;
      const fs::path missing =
          ChannelName{fs::path(group.name).filename(), channel}.stem() + volume_ending(first.path);
      throw InputError("{}: it is missing from the inputs; the model takes {} channels",
                       (first.path.parent_path() / missing).string(), channels_);
    }
    throw InputError(
        "{}: by its name it is a further channel of {}, but the model takes {}; if it is a case of "
        "its own, end each name in _0000",
        group.files[channels_].path.string(), group.name, channels_);
  }

  static int64_t channels_in(const NamedFile& file) {
    return read_volume_header(file.path).channels;
  }

  void add_whole(const std::string& name, const NamedFile& file) {
    const int64_t channels = channels_in(file);
    if (channels == channels_) return add_case(name, {file.path});
    throw InputError("{}: it has {} channel{}, and the model takes {}{}", file.path.string(),
                     channels, channels == 1 ? "" : "s", channels_,
                     channels == 1 ? "; name a case's files CASE_0000, CASE_0001 and so on" : "");
  }

  void add_case(const std::string& name, Paths images) {
    const auto [owner, is_new] = owners_.try_emplace(name, images[0]);
    if (!is_new) {
      throw InputError(
          "{}: it is the case {}, as {} is too; rename one, or predict each to its own folder",
          images[0].string(), name, owner->second.string());
    }
    found_.cases.push_back({name, std::move(images)});
  }

  int64_t channels_;
  std::vector<FileGroup> groups_;
  std::map<fs::path, size_t> places_;  // In groups_.
  std::set<fs::path> seen_;
  std::map<std::string, fs::path> owners_;  // The first file of each case.
  FoundCases found_;
};

}  // namespace

std::optional<ChannelName> ChannelName::of(const std::string& stem) {
  const size_t at = stem.find_last_not_of("0123456789");
  if (stem.size() < 6 || at != stem.size() - 5 || stem[at] != '_' || stem[at - 1] == '/')
    return std::nullopt;
  return ChannelName{stem.substr(0, at), std::stoi(stem.substr(at + 1))};
}

std::string ChannelName::stem() const { return fmt::format("{}_{:04}", case_name, channel); }

Paths list_volumes(const fs::path& folder) {
  Paths names = list_files(folder);
  std::erase_if(names, [](const fs::path& name) { return volume_ending(name).empty(); });
  return names;
}

uint32_t checksum_of(const VolumeCase& one) {
  uint32_t sum = 0;
  Paths paths = one.images;
  if (!one.mask.empty()) paths.push_back(one.mask);
  for (const fs::path& path : paths) {
    try {
      const VolumeHeader header = read_volume_header(path);
      sum = checksum(std::as_bytes(std::span(header.spacing)), sum);
      for (const fs::path& part : {path, header.data_file}) {
        if (part.empty()) continue;
        const InputFile file(part);
        sum = checksum(file, file.size(), sum);
      }
    } catch (const InputError&) {
      // Reported by whatever reads the case.
    }
  }
  return sum;
}

FoundCases find_cases(std::span<const fs::path> inputs, int64_t channels) {
  CaseFinder finder(channels);
  for (const fs::path& input : inputs) finder.add_input(input);
  return finder.finish();
}

}  // namespace unet::data
