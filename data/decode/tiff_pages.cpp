// What a TIFF's pages are: reduced copies, channels or slices.
#include <algorithm>
#include <charconv>
#include <utility>

#include "core/error.h"
#include "core/format.h"
#include "data/decode/tiff.h"
#include "data/text/xml_file.h"

namespace unet::data {
namespace {

/// More are decoded whole, one after another, since each would keep the file open twice.
constexpr size_t kMaxOpenPages = 16;

std::unique_ptr<TiffHandle> open_handle(const EncodedFile& file) {
  // Not mapped, or all that has been read would count as this process's memory.
  auto tiff = std::make_unique<TiffHandle>(file.path(), "rm");
  if (tiff->get() == nullptr)
    file.refuse(fmt::format("truncated or corrupt: it cannot be decoded ({})", tiff->take_error()));
  return tiff;
}

Rows open_page(const std::filesystem::path& path, uint64_t page, int& orientation) {
  auto file = std::make_unique<const EncodedFile>(path);
  std::unique_ptr<TiffHandle> tiff = open_handle(*file);
  if (TIFFCurrentDirOffset(tiff->get()) != page && TIFFSetSubDirectory(tiff->get(), page) != 1)
    file->refuse(fmt::format("truncated or corrupt: a page is gone ({})", tiff->take_error()));
  return open_tiff_page(std::move(file), std::move(tiff), orientation);
}

/// What the first page's description says of all the pages.
struct PageOrder {
  int64_t channels = 1;
  int64_t channel_step = 1;  ///< Pages from one channel of a slice to the next.
  int64_t pages = 0;         ///< 0 if it does not say.
};

int64_t count_in(std::string_view text) {
  int64_t count = 0;
  std::from_chars(text.data(), text.data() + text.size(), count);
  return std::clamp<int64_t>(count, 1, kMaxPages);
}

PageOrder imagej_order(std::string_view text) {
  const auto count = [&](std::string_view key) {
    const size_t at = text.find(key);
    return at == std::string_view::npos ? 1 : count_in(text.substr(at + key.size()));
  };
  return {count("\nchannels="), 1, count("\nimages=")};
}

PageOrder ome_order(const EncodedFile& file, const std::string& text, int64_t bands) {
  std::optional<PageOrder> order;
  read_xml(InputFile(file.path(), text), [&](const XmlElement& element) {
    if (order || !element.name().ends_with("Pixels")) return;
    order = {std::max<int64_t>(count_in(element["SizeC"]) / bands, 1)};
    const std::string_view axes = element["DimensionOrder"];
    if (axes.find('Z') < axes.find('C')) order->channel_step *= count_in(element["SizeZ"]);
    if (axes.find('T') < axes.find('C')) order->channel_step *= count_in(element["SizeT"]);
  });
  return order.value_or(PageOrder{});
}

PageOrder page_order(const EncodedFile& file, const TiffHandle& tiff) {
  const std::string text = tiff.field<const char*>(TIFFTAG_IMAGEDESCRIPTION, "");
  if (text.starts_with("ImageJ=")) return imagej_order(text);
  if (TIFFLastDirectory(tiff.get()) != 0 || text.find("<OME") == std::string::npos) return {};
  return ome_order(file, text, std::max<int64_t>(tiff.field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL), 1));
}

/// A page is a reduced copy if it says so, or if it is far smaller than the largest.
Pages full_pages(const EncodedFile& file, TiffHandle& tiff) {
  const uint64_t first = TIFFCurrentDirOffset(tiff.get());
  std::vector<std::pair<uint64_t, Extent>> found;
  Extent largest;
  for (int64_t count = 1;; ++count) {
    const Extent extent{tiff.field<uint32_t>(TIFFTAG_IMAGELENGTH),
                        tiff.field<uint32_t>(TIFFTAG_IMAGEWIDTH)};
    if ((tiff.field<uint32_t>(TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) ==
        0) {
      file.check_limits({.extent = extent});
      found.emplace_back(TIFFCurrentDirOffset(tiff.get()), extent);
      if (extent.pixels() > largest.pixels()) largest = extent;
    }
    if (TIFFLastDirectory(tiff.get()) != 0) break;
    if (count == kMaxPages) file.refuse(fmt::format("it has over {} pages", kMaxPages));
    if (TIFFReadDirectory(tiff.get()) != 1)
      file.refuse(fmt::format("truncated or corrupt: its page {} cannot be read", count + 1));
  }
  Pages pages;
  for (const auto& [page, extent] : found) {
    if (extent == largest) {
      pages.push_back(page);
    } else if (3 * extent.pixels() > 2 * largest.pixels()) {
      file.refuse(
          fmt::format("its pages differ in size, {} and {}; save each as a file", largest, extent));
    }
  }
  return pages.empty() ? Pages{first} : pages;
}

Stack stack_in(const EncodedFile& file, TiffHandle& tiff) {
  PageOrder order = page_order(file, tiff);
  const std::string software = tiff.field<const char*>(TIFFTAG_SOFTWARE, "");
  const Pages pages = full_pages(file, tiff);
  const int64_t count = std::ssize(pages);
  // ImageJ lists only the first page of a stack of over 4 GiB. A crop may keep a stale description.
  if (count == 1 && order.pages > 1 &&
      file.size() / order.pages >=
          TIFFScanlineSize(tiff.get()) * tiff.field<uint32_t>(TIFFTAG_IMAGELENGTH))
    file.refuse(
        fmt::format("it lists only one of its {} pages; save it as an OME-TIFF", order.pages));
  const int64_t group = order.channels * order.channel_step;
  if (count % group != 0) order = {};

  Stack stack{std::vector<Pages>(count / order.channels), software};
  for (int64_t i = 0; i < count; ++i) {
    const int64_t step = order.channel_step;
    stack.slices[i / (step * order.channels) * step + i % step].push_back(pages[i]);
  }
  return stack;
}

/// Pages side by side, as the bands of one image.
class PagesAsBands final : public RowReader {
 public:
  PagesAsBands(OwnedFile file, Pages pages, const RasterInfo& page)
      : RowReader(joined_info(page, std::ssize(pages))),
        file_(std::move(file)),
        pages_(std::move(pages)) {
    file_->check_limits(info());
  }

 private:
  static RasterInfo joined_info(RasterInfo info, int64_t pages) {
    info.bands *= pages;
    info.alpha = info.white_is_zero = false;
    info.palette.clear();  // It only says how a viewer shows the channel.
    info.working_bytes = std::cmp_greater(pages, kMaxOpenPages) ? info.working_bytes + info.bytes()
                                                                : pages * info.working_bytes;
    return info;
  }

  void open_pages() {
    for (const uint64_t page : pages_) {
      int orientation = 1;
      Rows rows = open_page(file_->path(), page, orientation);
      const RasterInfo& own = rows->info();
      if (own.extent != info().extent || own.sample != info().sample ||
          own.bands * std::ssize(pages_) != info().bands)
        file_->refuse(
            "its pages differ in their samples, so they cannot be the bands of one image");
      readers_.push_back(pages_.size() > kMaxOpenPages ? rows_of(Raster::read(*rows))
                                                       : std::move(rows));
    }
    row_.resize(info().row_bytes());
  }

  const std::byte* read_row(int64_t y) override {
    if (y == 0) open_pages();
    const int64_t pitch = info().pixel_bytes();
    const int64_t bytes = pitch / std::ssize(readers_);
    for (int64_t page = 0; page < std::ssize(readers_); ++page) {
      const std::byte* from = readers_[page]->next_row();
      for (int64_t x = 0; x < info().extent.w; ++x)
        std::copy_n(from + x * bytes, bytes, &row_[x * pitch + page * bytes]);
    }
    return row_.data();
  }

  OwnedFile file_;
  Pages pages_;
  std::vector<Rows> readers_;
  std::vector<std::byte> row_;
};

}  // namespace

Stack read_tiff_stack(const EncodedFile& file) { return stack_in(file, *open_handle(file)); }

Rows open_tiff(OwnedFile file, const Pages& pages, int& orientation) {
  Pages chosen = pages;
  if (chosen.empty()) {
    Stack stack = read_tiff_stack(*file);
    if (stack.size() > 1)
      file->refuse(fmt::format("it is a stack of {} pages, where one image is expected",
                               stack.page_count()));
    chosen = std::move(stack.slices[0]);
  }
  Rows first = open_page(file->path(), chosen[0], orientation);
  if (chosen.size() == 1) return first;
  return std::make_unique<PagesAsBands>(std::move(file), std::move(chosen), first->info());
}

}  // namespace unet::data
