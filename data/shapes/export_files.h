#pragma once

#include <optional>

#include "data/shapes/export_format.h"

namespace unet::data {

/// The files of one export, as paths from the folder that was searched.
struct ExportFiles {
  const ExportFormat* format = nullptr;
  Paths files;
};

/// Of several formats among the files in `folder`, the first in the order of docs/labels.md.
/// Throws InputError for a JSON file too damaged to tell.
std::optional<ExportFiles> find_export(const std::filesystem::path& folder, const Paths& files);

/// Reads one file. Throws InputError with its name.
void read_export_file(const ExportFormat& format, const std::filesystem::path& file,
                      ExportReading& reading);

}  // namespace unet::data
