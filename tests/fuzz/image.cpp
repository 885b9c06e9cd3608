#include "data/decode/open.h"
#include "tests/fuzz/target.h"

// The headers are taken apart here, whichever library decodes the pixels.
void unet::test::fuzz(std::string_view bytes) {
  const data::Rows rows = data::open_image(as_file(bytes));
  if (rows->info().bytes() + rows->info().working_bytes < 1 << 20) data::Raster::read(*rows);
}
