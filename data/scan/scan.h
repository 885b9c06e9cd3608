#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "core/notice.h"
#include "data/dataset.h"

namespace unet::data {

/// Told, on any one thread at a time, how many of a pass's files are done.
using ScanProgress = std::function<void(int64_t done, int64_t count)>;

/// Decodes every file that the cache does not have, on up to `threads` threads, and fills in the
/// scan, the items' extents and the cache. Throws BadFiles with all that is wrong.
void scan_files(Dataset& dataset, const DataOptions& options, int threads, const Notice& warn,
                const ScanProgress& progress = {});

/// What that has filled in, for another rank's data set of the same files.
std::string pack_stats(const Dataset& dataset);
void unpack_stats(const std::string& bytes, Dataset& dataset);

/// Throws InputError, with `path`, unless one is the other scaled, to within a pixel of the
/// smaller.
void require_same_aspect(Extent image, Extent mask, const std::filesystem::path& path);

}  // namespace unet::data
