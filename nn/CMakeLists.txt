# All that inference needs: no decoder, no network client.
unet_layer(unet_nn
  SOURCES infer/band.cpp infer/planned_predictor.cpp infer/predictor.cpp infer/tiles.cpp
          layers/conv.cpp layers/module.cpp layers/parameter.cpp layers/parameter_store.cpp
          layers/unet_blocks.cpp
          losses/cross_entropy.cpp losses/dice.cpp losses/distance.cpp losses/loss.cpp
          metrics/confusion.cpp metrics/likeness.cpp metrics/metric.cpp
          models/architecture.cpp models/classifier.cpp models/network.cpp models/resnet.cpp
          models/streamed_tail.cpp models/unet.cpp models/vgg.cpp
          ops/across_bands.cpp ops/attention.cpp ops/batch_norm.cpp ops/bias.cpp ops/concat.cpp
          ops/conv.cpp ops/dropout.cpp ops/epilogue.cpp ops/filter_norm.cpp ops/gram.cpp ops/max_pool.cpp
          ops/pixel_shuffle.cpp ops/pools.cpp ops/resize_nearest.cpp ops/rows.cpp
          optim/adam.cpp optim/schedule.cpp
          weights/encoder_file.cpp weights/matching.cpp weights/model_file.cpp
          weights/safetensors.cpp weights/state.cpp weights/vgg_file.cpp
  PUBLIC unet_kernels
  PRIVATE nlohmann_json::nlohmann_json)

add_subdirectory(train)
