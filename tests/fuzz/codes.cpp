#include "data/discover/codes.h"

#include <cstdlib>

#include "core/error.h"
#include "tests/fuzz/target.h"

void unet::test::fuzz(std::string_view bytes) {
  const data::Codes codes = data::parse_codes(bytes);
  const size_t values = codes.form == data::Codes::kNames ? 0 : codes.names.size();
  if (codes.names.empty() || codes.values.size() != values) std::abort();
}
