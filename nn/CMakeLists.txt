# All that inference needs: no decoder, no network client.
unet_layer(unet_nn
  SOURCES infer/finite_check.cpp infer/folded_network.cpp infer/frame_predictor.cpp infer/model_runner.cpp
          infer/output_rows.cpp infer/predictor.cpp infer/shared_model.cpp infer/tiles.cpp
          infer/transfer.cpp
          volume/logit_slab.cpp volume/volume_predictor.cpp volume/window_grid.cpp volume/window_runner.cpp
          layers/batch_norm.cpp layers/conv.cpp layers/depthwise.cpp layers/module.cpp
          layers/parameter.cpp layers/parameter_store.cpp
          losses/cross_entropy.cpp losses/dice.cpp losses/distance.cpp losses/loss.cpp losses/multilabel.cpp
          losses/deep_supervision.cpp metrics/patch_counts.cpp
          metrics/confusion.cpp metrics/image_quality.cpp
          objects/components.cpp objects/instance_links.cpp objects/matching.cpp
          objects/object_finder.cpp objects/object_map.cpp objects/outlines.cpp objects/spool.cpp
          ops/across_shards.cpp ops/activation.cpp ops/attention.cpp ops/batch_norm.cpp ops/bias.cpp
          ops/concat.cpp ops/conv.cpp ops/depthwise.cpp ops/dropout.cpp ops/epilogue.cpp
          ops/filter_norm.cpp ops/gram.cpp ops/join.cpp ops/layer_norm.cpp ops/layer_scale.cpp
          ops/max_pool.cpp ops/norm_pass.cpp ops/per_image.cpp ops/pixel_shuffle.cpp ops/pools.cpp
          ops/resize_concat.cpp ops/resize_conv.cpp ops/resize_nearest.cpp ops/rows.cpp
          ops/linear.cpp ops/running_mean.cpp
          ops/sequence/embedding.cpp ops/sequence/lstm.cpp ops/sequence/slicing.cpp
          ops/volume/avg_pool3d.cpp ops/volume/conv3d.cpp ops/volume/conv_transpose3d.cpp
          ops/volume/instance_norm.cpp
          layers/embedding.cpp layers/linear.cpp layers/lstm.cpp layers/tensor_io.cpp
          optim/adam.cpp optim/buckets.cpp optim/lr_schedules.cpp optim/saved_state.cpp
          optim/nesterov.cpp optim/sgd.cpp optim/stepper.cpp
          weights/safetensors.cpp weights/state.cpp weights/vgg_file.cpp
  COLD metrics/metric.cpp
       models/classifier.cpp models/ensemble.cpp models/network.cpp models/smp_unet.cpp
       models/streamed_tail.cpp
       models/encoders/architecture.cpp models/encoders/convnext.cpp
       models/encoders/efficientnet.cpp models/encoders/encoder.cpp models/encoders/resnet.cpp
       models/encoders/vgg.cpp
       models/nnunet/blocks.cpp models/nnunet/keys.cpp models/nnunet/layers.cpp
       models/nnunet/nnunet.cpp
       models/unet/blocks.cpp models/unet/unet.cpp
       optim/schedule.cpp
       weights/encoder_file.cpp weights/matching.cpp weights/model_file.cpp
       weights/model_folder.cpp weights/recognize.cpp
       weights/smp_folder.cpp
  PUBLIC unet_kernels)

# Other programs' formats, each with a library that inference does without.
unet_layer(unet_pth
  SOURCES weights/pth_storage.cpp
  COLD weights/pickle.cpp weights/pth_file.cpp weights/state_dict.cpp
       weights/nnunet_folder.cpp weights/pth_writer.cpp
  PUBLIC unet_nn PRIVATE PkgConfig::Zip)
unet_layer(unet_onnx
  COLD onnx/onnx_file.cpp onnx/onnx_graph.cpp onnx/translate.cpp
  PUBLIC unet_nn PRIVATE unet_onnx_proto)

add_subdirectory(train)
