// VolumePlans to and from nnU-Net's two files. A reader throws InputError for what is missing,
// makes no sense or is not supported, and leaves it to the caller to name the file.
#pragma once

#include <string>
#include <vector>

#include "core/json.h"
#include "core/volume/plans.h"

namespace unet {

inline constexpr int64_t kMaxVolumeChannels = 256;
inline constexpr int64_t kMaxStages = 16;

/// Keeps the order of keys, on which that of regions depends. Throws InputError.
OrderedJson parse_ordered_json(std::string_view text);

// Of a dataset.json, in nnU-Net's form or the Decathlon's.
std::vector<std::string> read_channel_names(const OrderedJson& dataset);
VolumeLabels read_volume_labels(const OrderedJson& dataset);

/// nnU-Net's choice for a channel of that name.
IntensityScheme scheme_for(std::string channel_name);

/// "PlainConvUNet" or "ResidualEncoderUNet".
const char* network_class(const NnUNetOptions& network);

VolumePlans read_plans(const OrderedJson& plans, const OrderedJson& dataset,
                       const std::string& configuration);

OrderedJson plans_json(const VolumePlans& plans);
OrderedJson dataset_json(const VolumePlans& plans);

}  // namespace unet
