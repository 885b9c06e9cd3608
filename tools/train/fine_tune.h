// What a run takes over from one of our own models that `--init` names.
#pragma once

#include <optional>

#include "dist/process_group.h"
#include "nn/weights/model_file.h"
#include "tools/train/train_options.h"

namespace unet::tools {

/// Sets the options that have not been given, and returns that model's description if it is one. A
/// run that resumes goes by its own checkpoint, since the file may be gone. Collective: only rank 0
/// reads.
std::optional<ModelInfo> apply_init(TrainArguments& arguments, dist::ProcessGroup& group);

/// Warns if the new model sees images otherwise than the earlier one did.
void warn_of_other_framing(const ModelInfo& earlier, const ModelInfo& model,
                           const std::filesystem::path& init, const Notice& warn);

}  // namespace unet::tools
