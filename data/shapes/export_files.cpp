#include "data/shapes/export_files.h"

#include <algorithm>
#include <array>

#include "core/error.h"
#include "data/decode/encoded_file.h"
#include "data/decode/formats.h"
#include "data/discover/names.h"
#include "data/shapes/json_file.h"

namespace unet::data {
namespace {

namespace fs = std::filesystem;

const std::array kExportFormats{&kCoco, &kYolo, &kCvat, &kLabelMe, &kVia, &kGeoJson};

void naming_file(const fs::path& file, std::string_view format, const std::function<void()>& work) {
  try {
    work();
  } catch (const InputError& error) {
    if (std::string_view(error.what()).starts_with(file.native())) throw;
    throw InputError("{}: {}", file.string(), error.what());
  } catch (const std::bad_alloc&) {
    throw InputError("{}: it is too large for the memory that there is", file.string());
  } catch (const Json::exception& error) {
    const std::string_view text = error.what();
    throw InputError("{}: corrupt, or not {}: {}", file.string(), format,
                     text.substr(text.find(' ') + 1, 200));
  }
}

const ExportFormat* format_of_file(const fs::path& file) {
  for (const ExportFormat* format : kExportFormats) {
    if (format->owns_file != nullptr && format->owns_file(file)) return format;
  }
  if (lower_case(file.extension()) != ".json") return nullptr;
  const ExportFormat* owner = nullptr;
  naming_file(file, "JSON", [&] {
    peek_json(file, [&](const std::string& key, size_t depth) {
      for (const ExportFormat* format : kExportFormats) {
        if (format->owns_key != nullptr && format->owns_key(key, depth)) owner = format;
      }
      return owner != nullptr;
    });
  });
  return owner;
}

/// Keeps those of which that is true, if it is of any.
void prefer(Paths& files, const std::function<bool(const fs::path&)>& is_better) {
  if (std::ranges::any_of(files, is_better)) std::erase_if(files, std::not_fn(is_better));
}

/// A published set often lists its images twice: whole and in parts, or for several tasks.
void drop_second_lists(Paths& files) {
  prefer(files,
         [](const fs::path& file) { return file.filename().native().starts_with("instances"); });
  const auto part_of = [](const fs::path& file) { return part_in_folders(file / ""); };
  if (std::ranges::count(files, Part::kTrain, part_of) > 0)
    prefer(files, [&](const fs::path& file) { return part_of(file) != Part::kNone; });
}

}  // namespace

Extent stated_extent(double height, double width) {
  const bool sound = std::min(height, width) >= 1 && std::max(height, width) <= kMaxImageSide;
  return sound ? Extent{static_cast<int64_t>(height), static_cast<int64_t>(width)} : Extent{};
}

std::optional<ExportFiles> find_export(const fs::path& folder, const Paths& files) {
  std::map<const ExportFormat*, Paths> by_format;
  std::map<std::string, std::string> unreadable;  // The faults, by the files' stems.
  for (const fs::path& file : files) {
    try {
      if (const ExportFormat* format = format_of_file(folder / file))
        by_format[format].push_back(file);
    } catch (const InputError& error) {
      unreadable.emplace(folded(file.stem()), error.what());
    }
  }
  // Where each image has a file, one that is named after no image is a stray.
  const bool by_image = !by_format.empty() &&
                        by_format.begin()->first->scope == ExportFormat::kOneImage &&
                        by_format.size() == 1;
  for (const auto& [stem, fault] : unreadable) {
    const auto is_its_image = [&stem = stem](const fs::path& file) {
      return has_image_extension(file) && folded(file.stem()) == stem;
    };
    if (!by_image || std::ranges::any_of(files, is_its_image) ||
        std::ranges::none_of(files, has_image_extension))
      throw InputError("{}", fault);
  }
  for (const ExportFormat* format : kExportFormats) {
    Paths& own = by_format[format];
    if (own.empty()) continue;
    if (format->scope == ExportFormat::kListed) drop_second_lists(own);
    if (format->scope == ExportFormat::kWhole)
      prefer(own, [](const fs::path& file) { return file.stem() == "data"; });
    return ExportFiles{format, std::move(own)};
  }
  return std::nullopt;
}

void read_export_file(const ExportFormat& format, const fs::path& file, ExportReading& reading) {
  naming_file(file, format.name, [&] { format.read(file, reading); });
}

}  // namespace unet::data
