#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace unet::tools {

/// One page with the scores, the curves and the differing options of the runs in these folders. A
/// folder of folds stands for each of them. Throws InputError if one holds no run.
std::string comparison_html(const std::vector<std::filesystem::path>& folders);

}  // namespace unet::tools
