#include "data/decode/formats.h"

#include <algorithm>
#include <array>
#include <string>

#include "data/discover/files.h"

namespace unet::data {
namespace {

using namespace std::string_view_literals;

struct ForeignFormat {
  std::string_view name;
  std::string_view extensions;  ///< Each with a space after it.
  std::string_view signature;
  size_t offset = 0;
};

constexpr std::array<ForeignFormat, 14> kForeignFormats{{
    {"HEIC", ".heic .heif .hif ", "ftyphei", 4},
    {"AVIF", ".avif ", "ftypavi", 4},
    {"JPEG 2000", ".jp2 .jpx .jpf ", "jP  \r\n", 4},
    {"JPEG 2000", ".j2k .j2c ", "\xFF\x4F\xFF\x51"},
    {"JPEG XL", ".jxl ", "JXL \r\n", 4},
    {"MATLAB's mat", ".mat ", "MATLAB "},
    {"DICOM", ".dcm .dicom ", "DICM", 128},
    {"OpenEXR", ".exr ", "v/1\x01"},
    {"Photoshop's PSD", ".psd ", "8BPS"},
    {"Targa", ".tga "},
    {"a camera's raw", ".dng .cr2 .cr3 .nef .arw .raf "},
    {"a microscope's own", ".czi .nd2 .lif "},
    {"NIfTI", ".nii .nii.gz "},
    {"NRRD", ".nrrd .nhdr ", "NRRD"},
}};

bool is_among(std::string_view extensions, const std::filesystem::path& path) {
  std::string extension = lower_case(path.extension());
  if (extension == ".gz" && path.stem().has_extension())
    extension = lower_case(path.stem().extension()) + extension;
  const size_t at = extensions.find(extension + ' ');
  return !extension.empty() && at != std::string_view::npos &&
         (at == 0 || extensions[at - 1] == ' ');
}

}  // namespace

Format format_starting_with(std::string_view start) {
  if (start.starts_with("\x89PNG\r\n\x1a\n")) return Format::kPng;
  if (start.starts_with("\xFF\xD8\xFF")) return Format::kJpeg;
  if (start.starts_with("BM")) return Format::kBmp;
  if (start.starts_with("GIF8")) return Format::kGif;
  if (start.starts_with("\x93NUMPY")) return Format::kNpy;
  if (start.starts_with("RIFF") && start.size() >= 12 && start.substr(8, 4) == "WEBP")
    return Format::kWebp;
  if (start.size() >= 2 && start[0] == 'P' && start[1] >= '1' && start[1] <= '6')
    return Format::kNetpbm;
  for (const std::string_view signature : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}) {
    if (start.starts_with(signature)) return Format::kTiff;
  }
  return Format::kOther;
}

bool has_image_extension(const std::filesystem::path& path) {
  // The second line has other names of TIFF.
  return is_among(
      ".png .jpg .jpeg .jpe .jfif .webp .bmp .gif .tif .tiff .pbm .pgm .ppm .pnm .npy "
      ".btf .gtif .gtiff .tf8 .svs .ndpi .qptiff .lsm ",
      path);
}

std::string_view foreign_format(const std::filesystem::path& path, std::string_view start) {
  for (const ForeignFormat& format : kForeignFormats) {
    if (!format.signature.empty() &&
        start.substr(std::min(format.offset, start.size())).starts_with(format.signature))
      return format.name;
  }
  for (const ForeignFormat& format : kForeignFormats) {
    if (is_among(format.extensions, path)) return format.name;
  }
  return {};
}

}  // namespace unet::data
