#include "tests/support/files.h"

#include <cstdlib>
#include <stdexcept>

namespace unet::test {

namespace fs = std::filesystem;

TempFolder::TempFolder() {
  std::string name = fs::temp_directory_path() / "unet-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  path_ = name;
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

int64_t count_files(const fs::path& folder) {
  int64_t count = 0;
  if (!fs::exists(folder)) return count;
  for (const auto& entry : fs::recursive_directory_iterator(folder))
    count += int{entry.is_regular_file()};
  return count;
}

}  // namespace unet::test
