// NRRD: lines of text, and then the voxels or the name of their file.
#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "core/file.h"
#include "core/format.h"
#include "data/discover/files.h"
#include "data/text/text_file.h"
#include "data/volumes/formats/byte_stream.h"
#include "data/volumes/formats/stored_voxels.h"

namespace unet::data {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMaxNrrdHeaderBytes = int64_t{1} << 20;

/// Each type's names, between commas.
constexpr std::array<std::pair<std::string_view, StoredNumber>, 10> kNrrdTypes{{
    {"signed char,int8,int8_t", {StoredNumber::kSigned, 8}},
    {"uchar,unsigned char,uint8,uint8_t", {StoredNumber::kUnsigned, 8}},
    {"short,short int,signed short,signed short int,int16,int16_t", {StoredNumber::kSigned, 16}},
    {"ushort,unsigned short,unsigned short int,uint16,uint16_t", {StoredNumber::kUnsigned, 16}},
    {"int,signed int,int32,int32_t", {StoredNumber::kSigned, 32}},
    {"uint,unsigned int,uint32,uint32_t", {StoredNumber::kUnsigned, 32}},
    {"longlong,long long,long long int,signed long long,signed long long int,int64,int64_t",
     {StoredNumber::kSigned, 64}},
    {"ulonglong,unsigned long long,unsigned long long int,uint64,uint64_t",
     {StoredNumber::kUnsigned, 64}},
    {"float", {StoredNumber::kFloat, 32}},
    {"double", {StoredNumber::kFloat, 64}},
}};

/// The header's `name: value` lines. A name is the same with or without its spaces.
class NrrdFields {
 public:
  explicit NrrdFields(const fs::path& path) : path_(path) {
    const InputFile file(path);
    const std::string text = file.read(0, std::min(file.size(), kMaxNrrdHeaderBytes));
    size_t at = 0;
    while (at < text.size() && end_ == 0) {
      const size_t stop = std::min(text.find('\n', at), text.size());
      const std::string_view line = trimmed(std::string_view(text).substr(at, stop - at), "\r");
      at = stop + 1;
      if (line.empty()) end_ = static_cast<int64_t>(at);
      const size_t colon = line.find(": ");
      if (line.starts_with('#') || colon == std::string_view::npos || line.find(":=") < colon)
        continue;
      values_[key_of(line.substr(0, colon))] = trimmed(line.substr(colon + 2));
    }
    if (end_ == 0 && file.size() > kMaxNrrdHeaderBytes)
      refuse("corrupt, or its header is over the limit of 1 MiB");
    if (end_ == 0 && !has("data file")) refuse("the file is truncated");
  }

  /// Where attached voxels start.
  int64_t end() const { return end_; }
  bool has(std::string_view name) const { return values_.contains(key_of(name)); }

  const std::string& text(std::string_view name) const {
    const auto found = values_.find(key_of(name));
    if (found == values_.end()) refuse(fmt::format("corrupt: its header has no '{}'", name));
    return found->second;
  }

  /// So many words, each of which may be a vector in brackets or a text in quotes. None if the
  /// field is absent.
  std::vector<std::string> words(std::string_view name, size_t count) const {
    if (!has(name)) return {};
    std::vector<std::string> found;
    for (std::string_view rest = text(name); !rest.empty();) {
      const size_t end = rest[0] == '(' || rest[0] == '"'
                             ? rest.find(rest[0] == '(' ? ')' : '"', 1)
                             : std::min(rest.find_first_of(" \t"), rest.size()) - 1;
      if (end == std::string_view::npos) refuse_field(name);
      found.emplace_back(rest.substr(0, end + 1));
      rest = trimmed(rest.substr(end + 1));
    }
    if (count != 0 && found.size() != count) refuse_field(name);
    return found;
  }

  double number(std::string_view name, std::string_view word) const {
    const std::optional<double> value = parse_finite(word);
    if (!value) refuse_field(name);
    return *value;
  }

  int64_t integer(std::string_view name, std::string_view word, int64_t min) const {
    const double value = number(name, word);
    if (value < static_cast<double>(min) || value > 1e15 || value != std::floor(value))
      refuse_field(name);
    return static_cast<int64_t>(value);
  }

  /// Without a fourth coordinate, which is time.
  std::vector<double> vector(std::string_view name, std::string_view word) const {
    std::vector<double> values;
    for (const std::string& piece : pieces(word, "(,)")) values.push_back(number(name, piece));
    if (values.size() < 2 || values.size() > 4) refuse_field(name);
    values.resize(std::min<size_t>(values.size(), 3));
    return values;
  }

  [[noreturn]] void refuse(std::string_view cause) const { refuse_volume(path_, cause); }
  [[noreturn]] void refuse_field(std::string_view name) const {
    refuse(fmt::format("its header has '{}: {}', which makes no sense or is not read", name,
                       printable(text(name).substr(0, 100))));
  }

 private:
  static std::string key_of(std::string_view name) {
    std::string key = lower_case(std::string(name));
    std::erase(key, ' ');
    return key;
  }

  fs::path path_;
  std::map<std::string, std::string> values_;
  int64_t end_ = 0;
};

/// Which of the file's axes are in space, and which has the channels.
struct NrrdAxes {
  size_t count = 0;
  size_t first = 0;  ///< In space: 1 if the channels come first.
  size_t spatial = 0;

  explicit NrrdAxes(const NrrdFields& fields)
      : count(fields.integer("dimension", fields.text("dimension"), 2)) {
    if (count > 4) fields.refuse_field("dimension");
    const auto directions = fields.words("space directions", count);
    const auto kinds = fields.words("kinds", count);
    const auto is_spatial = [&](size_t axis) {
      if (!directions.empty()) return directions[axis] != "none";
      constexpr std::array kSpatialKinds{"domain", "space", "???", "none"};
      return kinds.empty() || std::ranges::count(kSpatialKinds, lower_case(kinds[axis])) > 0;
    };
    first = is_spatial(0) ? 0 : 1;
    while (spatial < 3 && first + spatial < count && is_spatial(first + spatial)) ++spatial;
    if (spatial < 2 || spatial + 1 < count)
      fields.refuse("it must have two or three axes in space, and channels only first or last");
  }

  std::vector<std::string> in_space(const NrrdFields& fields, std::string_view name) const {
    const std::vector<std::string> all = fields.words(name, count);
    if (all.empty()) return {};
    const auto kept = std::span(all).subspan(first, spatial);
    return {kept.begin(), kept.end()};
  }
};

Placement::Vector in_three(std::vector<double> values) {
  values.resize(3);
  return {values[0], values[1], values[2]};
}

/// Returns the lines that place a mask in the same way.
std::string read_space(const NrrdFields& fields, const NrrdAxes& axes, VolumeHeader& header) {
  Placement placement;
  size_t coordinates = 0;
  std::string lines = "space directions:";
  for (size_t axis = 2; const std::string& word : axes.in_space(fields, "space directions")) {
    const std::vector<double> values = fields.vector("space directions", word);
    const Placement::Vector step = in_three(values);
    coordinates = values.size();
    header.spacing[axis] = std::sqrt(dot(step, step));
    placement.axes[axis--] = unit_vector(step);
    lines += fmt::format(" ({})", joined(values, ","));
  }
  lines += '\n';
  if (fields.has("space origin")) {
    const std::vector<double> values = fields.vector("space origin", fields.text("space origin"));
    placement.origin = in_three(values);
    lines += fmt::format("space origin: ({})\n", joined(values, ","));
  }
  if (std::vector<std::string> units = fields.words("space units", 0); !units.empty()) {
    units.resize(coordinates, "\"\"");
    lines += fmt::format("space units: {}\n", joined(units, " "));
  }

  std::string space = fields.has("space") ? fields.text("space") : "";
  if (lower_case(space).ends_with("-time")) space.resize(space.size() - 5);
  if (space.size() == 4) space.pop_back();  // As in RAST.
  const std::string name = lower_case(space);
  const bool to_right = name == "ras" || name == "right-anterior-superior";
  const bool to_front = to_right || name == "las" || name == "left-anterior-superior";
  if (axes.spatial == 3)
    header.placement = mirrored(placement, {to_right ? -1.0 : 1, to_front ? -1.0 : 1, 1});
  return (space.empty() ? fmt::format("space dimension: {}\n", coordinates)
                        : fmt::format("space: {}\n", space)) +
         lines;
}

/// The same, of a file that has only a spacing for each axis, or not even that.
std::string read_spacings(const NrrdFields& fields, const NrrdAxes& axes, VolumeHeader& header) {
  header.has_spacing = fields.has("spacings");
  for (size_t axis = 2; const std::string& word : axes.in_space(fields, "spacings"))
    header.spacing[axis--] =
        lower_case(word) == "nan" ? 1 : std::abs(fields.number("spacings", word));
  std::string lines;
  for (const char* name : {"spacings", "axis mins", "axis maxs", "units"}) {
    if (fields.has(name))
      lines += fmt::format("{}: {}\n", name, joined(axes.in_space(fields, name), " "));
  }
  return lines;
}

StoredVoxels stored_voxels_of(const NrrdFields& fields, VolumeHeader& header) {
  const auto* type = std::ranges::find_if(kNrrdTypes, [&](const auto& one) {
    return std::ranges::count(pieces(one.first, ","), lower_case(fields.text("type"))) > 0;
  });
  if (type == kNrrdTypes.end()) fields.refuse_field("type");
  StoredVoxels stored{.offset = fields.end(), .number = type->second};

  const std::string encoding = lower_case(fields.text("encoding"));
  stored.gzip = encoding == "gzip" || encoding == "gz";
  if (!stored.gzip && encoding != "raw") {
    fields.refuse(fmt::format("its encoding is {}, which is not read; save it raw or with gzip",
                              printable(encoding.substr(0, 20))));
  }
  if (stored.number.bits > 8) {
    const std::string endian = lower_case(fields.text("endian"));
    if (endian != "little" && endian != "big") fields.refuse_field("endian");
    stored.swapped = (endian == "big") != (std::endian::native == std::endian::big);
  }
  if (fields.has("line skip") && fields.text("line skip") != "0") fields.refuse_field("line skip");
  if (fields.has("byte skip"))
    stored.skip = fields.integer("byte skip", fields.text("byte skip"), stored.gzip ? 0 : -1);
  if (fields.has("data file")) {
    const std::string& name = fields.text("data file");
    if (name.starts_with("LIST") || name.find('%') != std::string::npos)
      fields.refuse("its voxels are in several files, which is not read; save it as one .nrrd");
    header.data_file = header.path.parent_path() / name;
    stored.offset = 0;
  }
  return stored;
}

}  // namespace

std::unique_ptr<VolumeReader> open_nrrd(const fs::path& path) {
  const NrrdFields fields(path);
  const NrrdAxes axes(fields);
  VolumeHeader header{.path = path, .format = VolumeFormat::kNrrd, .size = {1, 1, 1}};
  header.is_foreign = !fields.has("content") || fields.text("content") != kOwnMaskText;
  const std::vector<std::string> sizes = fields.words("sizes", axes.count);
  if (sizes.empty()) fields.refuse("corrupt: its header has no 'sizes'");
  for (size_t axis = 0; axis < axes.count; ++axis) {
    const bool in_space = axis >= axes.first && axis < axes.first + axes.spatial;
    (in_space ? header.size[2 + axes.first - axis] : header.channels) =
        fields.integer("sizes", sizes[axis], 0);
  }
  header.grid_fields =
      fmt::format("dimension: {}\nsizes: {}\n", axes.spatial,
                  joined(axes.in_space(fields, "sizes"), " ")) +
      (fields.has("space directions") ? read_space : read_spacings)(fields, axes, header);
  for (const char* name : {"centers", "centerings"}) {
    if (fields.has(name))
      header.grid_fields += fmt::format("{}: {}\n", name, joined(axes.in_space(fields, name), " "));
  }
  header.grid_fields +=
      axes.spatial == 3 ? "kinds: domain domain domain\n" : "kinds: domain domain\n";
  if (axes.spatial == 2) header.spacing[0] = thickness_of_image(header.spacing);

  StoredVoxels stored = stored_voxels_of(fields, header);
  stored.interleaved = axes.first == 1;
  return read_stored_voxels(std::move(header), stored);
}

void write_nrrd(const fs::path& path, const LabelVolume& labels, const VolumeHeader& grid) {
  AtomicFile file(path.parent_path());
  file.write(fmt::format("NRRD0004\ntype: unsigned char\ncontent: {}\n{}encoding: gzip\n\n",
                         kOwnMaskText, grid.grid_fields));
  write_gzip(file, {std::as_bytes(std::span(labels.values))});
  file.commit(path.filename());
}

}  // namespace unet::data
