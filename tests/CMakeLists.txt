find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

foreach(format JPEG TIFF)
  find_package(${format} REQUIRED)  # They write the tests' files.
endforeach()

add_library(unet_test_images STATIC support/images.cpp)
target_link_libraries(unet_test_images PUBLIC unet_data PRIVATE JPEG::JPEG TIFF::TIFF ZLIB::ZLIB)

add_library(unet_test_support STATIC support/array.cpp support/c_model.cpp support/files.cpp
            support/main.cpp support/target.cpp)
target_link_libraries(unet_test_support PUBLIC unet_nn GTest::gmock rapidcheck)
# Tests take far longer to optimise than to run.
target_compile_options(unet_test_support PUBLIC $<$<COMPILE_LANGUAGE:CXX>:-O1>)
target_precompile_headers(unet_test_support PRIVATE ${PROJECT_SOURCE_DIR}/cmake/precompiled.h
                          <gmock/gmock.h> <gtest/gtest.h>)

# What needs only the decoders is also built into a program with no decoder but stb_image.
add_library(unet_decoder_tests OBJECT data/decode/decode_test.cpp)
target_link_libraries(unet_decoder_tests PUBLIC unet_test_images unet_test_support)

# The C interface's tests need only inference, so they are quick to build under a sanitizer.
add_library(unet_c_test_cases OBJECT tools/c/c_api_test.cpp)
target_link_libraries(unet_c_test_cases PUBLIC unet_test_support $<TARGET_OBJECTS:unet_c_code>)

set(volume_data_tests data/volumes/planner_test.cpp data/volumes/volume_dataset_test.cpp
                      data/volumes/volume_file_test.cpp)
set_source_files_properties(${volume_data_tests} PROPERTIES COMPILE_DEFINITIONS
                            UNET_RECORDED_VOLUMES="${CMAKE_CURRENT_SOURCE_DIR}/data/volumes/recorded")

# The tests of kernels and ops need only inference too, so other compilers and processors run them.
add_library(unet_kernel_test_cases OBJECT
  kernels/cast_test.cpp kernels/division_test.cpp kernels/resize_image_test.cpp
  nn/losses/cross_entropy_test.cpp nn/losses/head_loss_test.cpp nn/losses/losses_test.cpp
  nn/ops/activation_test.cpp nn/ops/attention_test.cpp nn/ops/batch_norm_test.cpp
  nn/ops/bias_test.cpp nn/ops/conv_test.cpp nn/ops/depthwise_test.cpp nn/ops/filter_norm_test.cpp
  nn/ops/join_test.cpp nn/ops/layer_norm_test.cpp nn/ops/layer_scale_test.cpp nn/ops/layout_test.cpp
  nn/ops/max_pool_test.cpp nn/ops/per_image_test.cpp nn/ops/pools_test.cpp nn/ops/linear_test.cpp
  nn/ops/resize_concat_test.cpp nn/ops/resize_conv_test.cpp nn/ops/sequence/dropout_test.cpp
  nn/ops/sequence/embedding_test.cpp nn/ops/sequence/lstm_test.cpp nn/ops/sequence/slicing_test.cpp
  nn/ops/volume/avg_pool3d_test.cpp nn/ops/volume/conv3d_test.cpp
  nn/ops/volume/instance_norm_test.cpp nn/optim/optim_test.cpp support/op_case.cpp
  support/resize.cpp)
target_link_libraries(unet_kernel_test_cases PUBLIC unet_test_support PkgConfig::Highway)

add_library(unet_test_cases OBJECT
  card/engines_test.cpp card/huge_test.cpp card/memory_test.cpp card/volumes_test.cpp
  core/allocator_test.cpp core/basics_test.cpp core/cgroup_test.cpp
  data/dataset_test.cpp
  data/cache/cache_test.cpp
  data/decode/tiff_test.cpp
  data/discover/codes_test.cpp data/discover/names_test.cpp
  data/image/levels_test.cpp
  data/load/augmentation_test.cpp data/load/loader_test.cpp data/load/read_ahead_test.cpp
  data/patches/case_store_test.cpp data/patches/patch_loader_test.cpp data/patches/patch_sampler_test.cpp
  nn/losses/deep_supervision_test.cpp support/patch_cases.cpp
  data/scan/classes_test.cpp data/scan/patches_test.cpp
  data/targets/targets_test.cpp
  ${volume_data_tests}
  dist/launcher_test.cpp dist/ranks_test.cpp dist/spatial_test.cpp
  kernels/reduce_image_test.cpp
  kernels/restore_test.cpp
  language_model/text_test.cpp language_model/training_test.cpp
  nn/infer/finite_test.cpp nn/infer/infer_test.cpp
  nn/metrics/metrics_test.cpp
  nn/models/encoder_test.cpp nn/models/memory_strategy_test.cpp nn/models/unet_test.cpp
  nn/objects/decide_test.cpp nn/objects/objects_test.cpp
  nn/onnx/onnx_test.cpp
  nn/models/nnunet_test.cpp dist/slabs_test.cpp support/nnunet.cpp
  nn/optim/stepper_test.cpp
  nn/train/learner_test.cpp nn/train/state_test.cpp
  nn/train/checkpoint/saver_test.cpp
  nn/train/hub/hub_test.cpp
  nn/train/plan/planner_test.cpp
  nn/volume/prepare_test.cpp nn/volume/results_test.cpp nn/volume/volume_predictor_test.cpp
  nn/weights/pth_test.cpp nn/weights/weights_test.cpp
  support/data_folder.cpp support/process.cpp support/ranks.cpp
  support/step.cpp support/training.cpp support/vgg.cpp
  tools/tasks_test.cpp tools/tools_test.cpp
  tools/cpp/train_test.cpp
  tools/predict/predict_test.cpp
  tools/report/report_test.cpp
  tools/train/faults_test.cpp tools/train/memory_test.cpp
  support/blobs.cpp tools/train/volumes_test.cpp
  tools/train/presets_test.cpp tools/train/ranks_test.cpp
  tools/train/resume_test.cpp tools/train/speed_test.cpp)
target_link_libraries(unet_test_cases PUBLIC unet_exporter unet_decoder_tests
                      $<TARGET_OBJECTS:unet_decoder_tests> $<TARGET_OBJECTS:unet_kernel_test_cases>
                      PkgConfig::Highway TIFF::TIFF)
set_source_files_properties(nn/weights/pth_test.cpp PROPERTIES COMPILE_DEFINITIONS
                            UNET_PTH_FILES="${CMAKE_CURRENT_SOURCE_DIR}/nn/weights/pth")

# The peers' stored results lie beside each test program, since the GPU kit runs without the sources.
function(unet_link_stored_results folder)
  file(MAKE_DIRECTORY ${folder})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/tests/language_model/fastai ${folder}/fastai SYMBOLIC)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/tests/nn/volume/nnunet ${folder}/nnunet SYMBOLIC)
endfunction()
unet_link_stored_results(${CMAKE_CURRENT_BINARY_DIR})

foreach(cases unet_decoder_tests unet_c_test_cases unet_kernel_test_cases unet_test_cases)
  target_precompile_headers(${cases} REUSE_FROM unet_test_support)
endforeach()

# A few processes, not one a test: each that uses a GPU spends half a second loading cuDNN.
function(unet_add_shards program count)
  foreach(number RANGE 1 ${count})
    math(EXPR index "${number} - 1")
    add_test(NAME ${program}_${number} COMMAND ${program} ${ARGN})
    set(variables GTEST_TOTAL_SHARDS=${count} GTEST_SHARD_INDEX=${index} UNET_SIM_SEED=${index})
    set_tests_properties(${program}_${number} PROPERTIES TIMEOUT 900 ENVIRONMENT "${variables}")
  endforeach()
endfunction()

# On the CPU, and on a real GPU wherever there is one. It finds the tools in ../bin.
add_executable(unet_tests)
target_link_libraries(unet_tests PRIVATE unet_test_cases unet_c_test_cases unet_gpu)
add_dependencies(unet_tests tools)
unet_add_shards(unet_tests 2)

# absent.cpp, built without the libraries' macros, takes the place of their decoders in the link.
add_executable(unet_stb_tests data/decode/stb_only_test.cpp ${PROJECT_SOURCE_DIR}/data/decode/absent.cpp)
target_link_libraries(unet_stb_tests PRIVATE unet_decoder_tests unet_gpu)
unet_add_shards(unet_stb_tests 1)

add_executable(unet_c_tests EXCLUDE_FROM_ALL)
target_link_libraries(unet_c_tests PRIVATE unet_c_test_cases unet_gpu)

add_executable(unet_kernel_tests EXCLUDE_FROM_ALL)
target_link_libraries(unet_kernel_tests PRIVATE unet_kernel_test_cases unet_gpu)

# A sanitizer's runtime would add to both lists, and the examples are not built with it.
if(NOT UNET_SANITIZE)
  add_test(NAME c_library COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/c_library.sh $<TARGET_FILE:unet_c>
                                  ${PROJECT_SOURCE_DIR}/tools/c/unet.h)
  add_subdirectory(${PROJECT_SOURCE_DIR}/examples examples)
  add_test(NAME examples COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/examples.sh ${PROJECT_BINARY_DIR}/bin
                                 ${CMAKE_CURRENT_BINARY_DIR}/examples)
  add_executable(released_names tools/cpp/released_names.cpp)
  target_link_libraries(released_names PRIVATE unet::cpp)
  add_test(NAME released_names COMMAND released_names)
endif()

add_subdirectory(fuzz)

if(UNET_HAS_CUDA)
  add_subdirectory(sim)
endif()
