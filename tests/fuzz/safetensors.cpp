#include "nn/weights/model_file.h"
#include "tests/fuzz/target.h"

void unet::test::fuzz(std::string_view bytes) {
  const SafetensorsReader file(as_file(bytes));
  for (const auto& [key, entry] : file.entries()) {
    if (entry.dtype.starts_with('I')) {
      file.read_integer(key);
    } else {
      file.read_floats(key);
    }
  }
  read_model_info(file);
}
