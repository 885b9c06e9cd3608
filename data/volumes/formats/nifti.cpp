// NIfTI-1 and NIfTI-2, in one file.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <string>
#include <utility>

#include "core/file.h"
#include "data/discover/files.h"
#include "data/volumes/formats/byte_stream.h"
#include "data/volumes/formats/stored_voxels.h"

namespace unet::data {
namespace {

namespace fs = std::filesystem;

/// Some numbers in a row in the header.
struct NiftiField {
  int offset;
  int width;
  bool is_float = false;
  int count = 1;
};

/// The two versions have the same fields, in other places and widths.
struct NiftiVersion {
  int bytes;
  int magic_offset;
  std::string_view magic;
  int description_offset;
  NiftiField dim, datatype, bitpix, pixdim, vox_offset, scale, units;
  NiftiField form_codes;  // Of the qform, and of the sform.
  NiftiField qform;       // A quaternion's b, c and d, and the origin.
  NiftiField sform;       // Three rows of four.

  /// Four bytes after the header say whether extensions follow.
  int first_voxel() const { return bytes + 4; }
};

constexpr NiftiField kNiftiSize{0, 4};
constexpr std::array kNiftiVersions{NiftiVersion{.bytes = 348,
                                                 .magic_offset = 344,
                                                 .magic = {"n+1\0", 4},
                                                 .description_offset = 148,
                                                 .dim = {40, 2, false, 8},
                                                 .datatype = {70, 2},
                                                 .bitpix = {72, 2},
                                                 .pixdim = {76, 4, true, 8},
                                                 .vox_offset = {108, 4, true},
                                                 .scale = {112, 4, true, 2},
                                                 .units = {123, 1},
                                                 .form_codes = {252, 2, false, 2},
                                                 .qform = {256, 4, true, 6},
                                                 .sform = {280, 4, true, 12}},
                                    NiftiVersion{.bytes = 540,
                                                 .magic_offset = 4,
                                                 .magic = {"n+2\0\r\n\x1a\n", 8},
                                                 .description_offset = 240,
                                                 .dim = {16, 8, false, 8},
                                                 .datatype = {12, 2},
                                                 .bitpix = {14, 2},
                                                 .pixdim = {104, 8, true, 8},
                                                 .vox_offset = {168, 8},
                                                 .scale = {176, 8, true, 2},
                                                 .units = {500, 4},
                                                 .form_codes = {344, 4, false, 2},
                                                 .qform = {352, 8, true, 6},
                                                 .sform = {400, 8, true, 12}}};

struct NiftiType {
  int code;
  StoredNumber number;
  int channels = 1;
};

constexpr int kNiftiUint8 = 2;
constexpr std::array<NiftiType, 11> kNiftiTypes{{{kNiftiUint8, {StoredNumber::kUnsigned, 8}},
                                                 {4, {StoredNumber::kSigned, 16}},
                                                 {8, {StoredNumber::kSigned, 32}},
                                                 {16, {StoredNumber::kFloat, 32}},
                                                 {64, {StoredNumber::kFloat, 64}},
                                                 {128, {StoredNumber::kUnsigned, 8}, 3},
                                                 {256, {StoredNumber::kSigned, 8}},
                                                 {512, {StoredNumber::kUnsigned, 16}},
                                                 {768, {StoredNumber::kUnsigned, 32}},
                                                 {1024, {StoredNumber::kSigned, 64}},
                                                 {1280, {StoredNumber::kUnsigned, 64}}}};

/// A header's bytes.
struct NiftiHeader {
  std::string bytes;
  const NiftiVersion* version = nullptr;
  bool big_endian = false;

  /// The first field, which is the header's size, tells both version and byte order.
  static std::optional<NiftiHeader> of(const std::string& start) {
    for (const NiftiVersion& version : kNiftiVersions) {
      for (const bool big_endian : {false, true}) {
        NiftiHeader header{start, &version, big_endian};
        if (start.size() >= 4 && header.get(kNiftiSize) == version.bytes) return header;
      }
    }
    return std::nullopt;
  }

  /// Where a number's byte of that significance is.
  size_t place(const NiftiField& field, int index, int byte) const {
    return field.offset + index * field.width + (big_endian ? field.width - 1 - byte : byte);
  }

  double get(const NiftiField& field, int index = 0) const {
    uint64_t bits = 0;
    for (int byte = 0; byte < field.width; ++byte)
      bits |= uint64_t{static_cast<uint8_t>(bytes[place(field, index, byte)])} << 8 * byte;
    const int unused = 64 - 8 * field.width;
    if (!field.is_float) return static_cast<double>(static_cast<int64_t>(bits << unused) >> unused);
    return field.width == 4 ? std::bit_cast<float>(static_cast<uint32_t>(bits))
                            : std::bit_cast<double>(bits);
  }

  void set(const NiftiField& field, int index, int64_t value) {
    uint64_t bits = value;
    if (field.is_float) {
      bits = field.width == 4 ? std::bit_cast<uint32_t>(static_cast<float>(value))
                              : std::bit_cast<uint64_t>(static_cast<double>(value));
    }
    for (int byte = 0; byte < field.width; ++byte)
      bytes[place(field, index, byte)] = static_cast<char>(bits >> 8 * byte);
  }
};

/// The header of a mask on the same grid. Descriptions, which may name a patient, stay behind.
std::string mask_header_like(const NiftiHeader& source) {
  const NiftiVersion& v = *source.version;
  NiftiHeader mask{std::string(v.first_voxel(), '\0'), &v, source.big_endian};
  for (const NiftiField& field :
       {kNiftiSize, v.dim, v.pixdim, v.units, v.form_codes, v.qform, v.sform}) {
    std::copy_n(&source.bytes[field.offset], field.width * field.count, &mask.bytes[field.offset]);
  }
  mask.bytes.replace(v.magic_offset, v.magic.size(), v.magic);
  mask.bytes.replace(v.description_offset, kOwnMaskText.size(), kOwnMaskText);
  const int axes = std::min(static_cast<int>(source.get(v.dim)), 3);
  mask.set(v.dim, 0, axes);
  for (int axis = axes + 1; axis < v.dim.count; ++axis) mask.set(v.dim, axis, 1);
  mask.set(v.datatype, 0, kNiftiUint8);
  mask.set(v.bitpix, 0, 8);
  mask.set(v.vox_offset, 0, v.first_voxel());
  mask.set(v.scale, 0, 1);
  return mask.bytes;
}

// Both forms are in the file's units, to the right, front and top.

Placement qform_of(const NiftiHeader& nifti) {
  const auto field = [&](int index) { return nifti.get(nifti.version->qform, index); };
  const double norm = std::hypot(field(0), field(1), field(2));
  // What rounding leaves of the real part of a half turn counts as 0.
  const bool half_turn = 1 - norm * norm < 1e-7;
  const double a = half_turn ? 0 : std::sqrt(1 - norm * norm);
  const double scale = half_turn ? 1 / norm : 1;
  const double b = scale * field(0), c = scale * field(1), d = scale * field(2);
  const double flip = nifti.get(nifti.version->pixdim) < 0 ? -1 : 1;
  return {{field(3), field(4), field(5)},
          {{{flip * 2 * (b * d + a * c), flip * 2 * (c * d - a * b),
             flip * (a * a + d * d - b * b - c * c)},
            {2 * (b * c - a * d), a * a + c * c - b * b - d * d, 2 * (c * d + a * b)},
            {a * a + b * b - c * c - d * d, 2 * (b * c + a * d), 2 * (b * d - a * c)}}}};
}

Placement sform_of(const NiftiHeader& nifti) {
  const auto column = [&](int index) {
    const NiftiField& rows = nifti.version->sform;
    return Placement::Vector{nifti.get(rows, index), nifti.get(rows, 4 + index),
                             nifti.get(rows, 8 + index)};
  };
  return {column(3), {unit_vector(column(2)), unit_vector(column(1)), unit_vector(column(0))}};
}

bool is_rigid(const Placement& placement) {
  const auto& [z, y, x] = placement.axes;
  return std::abs(dot(z, y)) + std::abs(dot(y, x)) + std::abs(dot(x, z)) < 1e-3;
}

/// As ITK chooses: the qform, unless there is a rigid sform in the scanner's own space.
std::optional<Placement> placement_of(const NiftiHeader& nifti, double millimetres) {
  constexpr int kScannerSpace = 1;
  const bool has_qform = nifti.get(nifti.version->form_codes, 0) > 0;
  const double sform_code = nifti.get(nifti.version->form_codes, 1);
  if (!has_qform && sform_code <= 0) return std::nullopt;
  Placement placement = sform_of(nifti);
  if (has_qform && !(sform_code == kScannerSpace && is_rigid(placement)))
    placement = qform_of(nifti);
  for (double& coordinate : placement.origin) coordinate *= millimetres;
  return mirrored(placement, {-1, -1, 1});
}

NiftiHeader read_nifti_header(const fs::path& path, bool gzip) {
  std::string start(kNiftiVersions.back().bytes, '\0');
  start.resize(ByteStream(path, 0, gzip).read(std::as_writable_bytes(std::span(start))));
  const std::optional<NiftiHeader> header = NiftiHeader::of(start);
  if (!header) refuse_volume(path, "corrupt, or not a NIfTI, NRRD or TIFF file");
  const NiftiVersion& version = *header->version;
  if (std::ssize(start) < version.bytes) refuse_volume(path, "the file is truncated");
  if (start.compare(version.magic_offset, 4, version.magic, 0, 4) != 0)
    refuse_volume(path, "corrupt, or the header of a .hdr and .img pair; save it as one .nii.gz");
  return *header;
}

void read_grid(const NiftiHeader& nifti, VolumeHeader& header) {
  const NiftiVersion& v = *nifti.version;
  const double axes = nifti.get(v.dim);
  if (axes < 2 || axes > 7)
    refuse_volume(header.path, fmt::format("corrupt: its header gives it {} axes", axes));
  const auto length = [&](int axis) {
    const double value = axis <= axes ? nifti.get(v.dim, axis) : 1;
    return std::clamp(value, 0.0, static_cast<double>(kMaxVoxels + 1));
  };
  const int unit = static_cast<int>(nifti.get(v.units)) & 7;
  const double millimetres = unit == 1 ? 1e3 : unit == 3 ? 1e-3 : 1;
  for (int axis = 1; axis <= 3; ++axis) {
    header.size[3 - axis] = static_cast<int64_t>(length(axis));
    const double step = std::abs(nifti.get(v.pixdim, axis));
    header.spacing[3 - axis] = millimetres * (step == 0 ? 1 : step);
  }
  if (axes == 2) header.spacing[0] = thickness_of_image(header.spacing);
  header.channels = static_cast<int64_t>(
      std::min(length(4) * length(5) * length(6) * length(7), static_cast<double>(kMaxVoxels)));
  header.placement = placement_of(nifti, millimetres);
  header.grid_fields = mask_header_like(nifti);
}

}  // namespace

std::unique_ptr<VolumeReader> open_nifti(const fs::path& path) {
  const InputFile file(path);
  StoredVoxels stored{.gzip = file.size() >= 2 && file.read(0, 2) == kGzipSignature};
  const NiftiHeader nifti = read_nifti_header(path, stored.gzip);
  const NiftiVersion& v = *nifti.version;
  VolumeHeader header{.path = path, .format = VolumeFormat::kNifti};
  read_grid(nifti, header);
  header.is_foreign = !nifti.bytes.substr(v.description_offset).starts_with(kOwnMaskText);

  const int code = static_cast<int>(nifti.get(v.datatype));
  const auto* type = std::ranges::find(kNiftiTypes, code, &NiftiType::code);
  if (type == kNiftiTypes.end() || (type->channels > 1 && header.channels > 1)) {
    refuse_volume(path, fmt::format("its voxels are of NIfTI's type {}, which is not read; save "
                                    "them as integers or floats",
                                    code));
  }
  header.channels *= type->channels;
  stored.number = type->number;
  stored.interleaved = type->channels > 1;
  stored.swapped = nifti.big_endian != (std::endian::native == std::endian::big);

  const double offset = nifti.get(v.vox_offset);
  if (std::isnan(offset) || offset < 0 || offset > kMaxVoxels)
    refuse_volume(path, fmt::format("corrupt: its header puts the voxels at byte {}", offset));
  stored.skip = std::max<int64_t>(static_cast<int64_t>(offset), v.first_voxel());
  // A slope of 0 or NaN says that there is no scale.
  if (const double slope = nifti.get(v.scale, 0); std::isfinite(slope) && slope != 0) {
    const double intercept = nifti.get(v.scale, 1);
    stored.slope = slope;
    stored.intercept = std::isfinite(intercept) ? intercept : 0;
  }
  return read_stored_voxels(std::move(header), stored);
}

void write_nifti(const fs::path& path, const LabelVolume& labels, const VolumeHeader& grid) {
  const auto header = std::as_bytes(std::span(grid.grid_fields));
  const auto voxels = std::as_bytes(std::span(labels.values));
  AtomicFile file(path.parent_path());
  if (lower_case(path.extension()) == ".gz") {
    write_gzip(file, {header, voxels});
  } else {
    file.write(header);
    file.write(voxels);
  }
  file.commit(path.filename());
}

}  // namespace unet::data
