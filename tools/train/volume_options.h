// Whether a run is on volumes or on images, and which options go with each.
#pragma once

#include <string>

#include "tools/train/train_options.h"

namespace unet::tools {

/// Sets `run.volumes`, and for volumes the preset. Throws InputError for an option that has been
/// given and cannot apply.
void choose_kind_of_data(TrainArguments& arguments);

bool is_only_for_images(const std::string& option);

}  // namespace unet::tools
