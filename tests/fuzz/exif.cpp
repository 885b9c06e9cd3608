#include "data/decode/exif.h"

#include <cstdlib>

#include "tests/fuzz/target.h"

void unet::test::fuzz(std::string_view bytes) {
  const int orientation = data::exif_orientation(bytes);
  if (orientation < 1 || orientation > 8) std::abort();
}
