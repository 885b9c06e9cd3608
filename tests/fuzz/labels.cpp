#include <cstdlib>

#include "data/discover/labels_file.h"
#include "tests/fuzz/target.h"

void unet::test::fuzz(std::string_view bytes) {
  for (const std::vector<std::string>& row : data::parse_labels(bytes)) {
    if (row.size() < 2) std::abort();
  }
}
