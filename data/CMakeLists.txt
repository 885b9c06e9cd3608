unet_layer(unet_data
  SOURCES classes.cpp codes.cpp dataset.cpp decode.cpp dump.cpp files.cpp layout.cpp
          loader.cpp png.cpp sampler.cpp
  PUBLIC unet_kernels
  PRIVATE PkgConfig::Stb PNG::PNG nlohmann_json::nlohmann_json)
