#include "nn/weights/pth_file.h"
#include "tests/fuzz/target.h"

void unet::test::fuzz(std::string_view bytes) { open_weights(as_file(bytes)); }
