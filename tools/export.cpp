#include "tools/export.h"

#include "core/error.h"
#include "core/file.h"
#include "nn/weights/encoder_file.h"
#include "tools/console.h"
#include "tools/inference.h"
#include "tools/option_kinds.h"

namespace unet::tools {

Command export_command(ExportArguments& arguments) {
  return {"unet_export",
          "Writes a model in another form.",
          {{"Options",
            {model_option(arguments.model),
             path_option({"--encoder", "FILE",
                          "The encoder alone, with torchvision's names, as --pretrained takes it."},
                         arguments.encoder)}}},
          "  unet_export runs/camvid --encoder streets.safetensors"};
}

int export_model(const ExportArguments& arguments) {
  if (arguments.model.empty() || arguments.encoder.empty())
    throw InputError("expected a MODEL and --encoder FILE (see --help)");
  const SafetensorsReader model(model_file(arguments.model));
  if (resolved(arguments.encoder) == resolved(model.file().path()))
    throw InputError("--encoder {} would overwrite the model", arguments.encoder.string());
  if (is_directory(arguments.encoder))
    throw InputError("--encoder {}: it is a folder", arguments.encoder.string());
  save_encoder(arguments.encoder, model);
  print_result("the encoder is " + arguments.encoder.string());
  return 0;
}

}  // namespace unet::tools
