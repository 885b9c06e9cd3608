# Each has NAME.cpp here and cuda/NAME.cu.
set(kernels activation adam argmax attention augment batch_norm bias blend cast concat confusion decide
            copy_samples cross_entropy depthwise dice distance dropout filter_norm global_pool
            head_loss image_quality layer_norm layer_scale max_pool mean_pool multilabel non_finite
            per_image pixel_shuffle reduce_image resize_conv resize_image resize_nearest scalar
            nesterov
            volume/patch_loss volume/patches
            volume/resample volume/windows
            sgd step_status upsample upscale
            sequence/embedding sequence/lstm sequence/shift sequence/wide_softmax
            volume/cells volume/instance_norm)
list(TRANSFORM kernels APPEND .cpp OUTPUT_VARIABLE host_sources)
unet_layer(unet_kernels
  SOURCES ${host_sources} conv.cpp matmul.cpp volume/preprocess.cpp volume/taps.cpp
          cpu/confusion.cpp cpu/conv.cpp cpu/direct.cpp cpu/division.cpp cpu/filter.cpp cpu/gemm.cpp
          cpu/map.cpp cpu/matmul.cpp cpu/winograd.cpp cpu/winograd_gradient.cpp
          cpu/winograd_transforms.cpp cpu/stencil.cpp volume/conv3d.cpp
          cpu/volume/columns.cpp cpu/volume/winograd3d.cpp cpu/volume/winograd3d_gradient.cpp
          cuda/conv.cpp cuda/conv_pieces.cpp
  PUBLIC unet_core
  PRIVATE PkgConfig::Highway)
# The micro-kernel keeps arrays of vectors, which scalable vectors do not allow. The two x86 targets
# add nothing for floats.
target_compile_definitions(unet_kernels PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_AVX3_DL|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")

# unet_gpu: what a program links for the kernels' device code and the CUDA runtime. The simulator
# offers the same in tests/sim, so all host code is compiled once for both.
add_library(unet_gpu INTERFACE)
if(UNET_HAS_CUDA)
  target_sources(unet_kernels PRIVATE cuda/cublas.cpp cuda/cudnn.cpp cuda/cudnn_descriptor.cpp
                 cuda/cudnn_library.cpp cuda/cudnn_operations.cpp cuda/tuned_engines.cpp)
  target_link_libraries(unet_kernels PRIVATE unet_cuda_headers)
  # No other library in the process may get our stand-ins for cuDNN's functions.
  set_property(SOURCE cuda/cudnn_library.cpp PROPERTY COMPILE_OPTIONS -fvisibility=hidden)

  set(device_sources ${kernels} map)
  list(TRANSFORM device_sources REPLACE "(.+)" "${CMAKE_CURRENT_SOURCE_DIR}/cuda/\\1.cu")
  add_library(unet_device_code OBJECT)
  unet_add_merged(unet_device_code 2 cu "" ${device_sources})
  set_target_properties(unet_device_code PROPERTIES UNET_SOURCES "${device_sources}")
  target_link_libraries(unet_device_code PRIVATE unet_options)
  add_library(unet_cublas_loader OBJECT cuda/cublas_library.cpp)
  target_link_libraries(unet_cublas_loader PRIVATE unet_core unet_cuda_headers)
  target_link_libraries(unet_gpu INTERFACE $<TARGET_OBJECTS:unet_device_code>
                        $<TARGET_OBJECTS:unet_cublas_loader> unet_kernels CUDA::cudart_static)
endif()
