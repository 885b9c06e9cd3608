#include "data/decode/tiff_handle.h"

#include <cstdio>
#include <memory>
#include <string_view>
#include <utility>

namespace unet::data {

TiffHandle::TiffHandle(const std::filesystem::path& path, const char* mode) {
  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(
      TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), on_error, this);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), on_warning, this);
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), tmsize_t{1} << 31);
  tiff_ = TIFFOpenExt(path.c_str(), mode, options.get());
}

TiffHandle::~TiffHandle() {
  if (tiff_ != nullptr) TIFFClose(tiff_);
}

std::string TiffHandle::take_error() { return std::exchange(error_, {}); }

std::string TiffHandle::foreign_field(uint32_t tag, TIFFDataType type) const {
  const TIFFField* field = TIFFFindField(tiff_, tag, TIFF_ANY);
  if (field == nullptr || TIFFFieldDataType(field) != type) return "";
  const char* data = nullptr;
  const int count_bytes = TIFFFieldSetGetCountSize(field);
  if (count_bytes == 0) {
    return type == TIFF_ASCII && TIFFGetField(tiff_, tag, &data) == 1 ? std::string(data) + '\0'
                                                                      : "";
  }
  uint32_t count = 0;
  uint16_t short_count = 0;
  const int found = count_bytes == 2 ? TIFFGetField(tiff_, tag, &short_count, &data)
                                     : TIFFGetField(tiff_, tag, &count, &data);
  return found == 1 && data != nullptr
             ? std::string(data, size_t{count + short_count} * TIFFDataWidth(type))
             : "";
}

int TiffHandle::on_error(TIFF* /*tiff*/, void* self, const char* /*module*/, const char* format,
                         va_list arguments) {
  std::array<char, 256> text{};
  std::vsnprintf(text.data(), text.size(), format, arguments);
  if (std::string& error = static_cast<TiffHandle*>(self)->error_; error.empty())
    error = text.data();
  return 1;
}

int TiffHandle::on_warning(TIFF* tiff, void* self, const char* module, const char* format,
                           va_list arguments) {
  if (module != nullptr && std::string_view(module) == "JPEGLib")
    return on_error(tiff, self, module, format, arguments);
  if (std::string_view(format).starts_with("Incorrect count"))
    static_cast<TiffHandle*>(self)->mended_ = true;
  return 1;
}

}  // namespace unet::data
