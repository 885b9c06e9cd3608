#include "data/item.h"

#include "core/checksum.h"
#include "core/error.h"

namespace unet::data {

void ItemFile::take_checksum() {
  stamp = file_stamp(path);
  try {
    const InputFile content(path);
    checksum = unet::checksum(content, content.size());
  } catch (const InputError&) {
    // Reported by the scan, with all other faults.
  }
}

bool ItemFile::has_changed() const {
  if (stamp == 0 || file_stamp(path) == stamp) return false;
  ItemFile now{path, ~checksum};
  now.take_checksum();
  return now.checksum != checksum;
}

void ItemFile::require_unchanged() const {
  if (!has_changed()) return;
  throw InputError(
      "{}: the file has changed or gone since the run began; put it back and pass --resume, or "
      "start a new run, with --init to keep what was learnt",
      path.string());
}

}  // namespace unet::data
