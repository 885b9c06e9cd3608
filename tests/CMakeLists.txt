find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

add_library(unet_test_cases OBJECT
  support/array.cpp support/files.cpp support/main.cpp support/op_case.cpp support/process.cpp
  support/ranks.cpp support/target.cpp support/training.cpp
  core/allocator_test.cpp core/basics_test.cpp
  kernels/cast_test.cpp kernels/resize_image_test.cpp
  dist/launcher_test.cpp dist/ranks_test.cpp
  data/dataset_test.cpp data/decode_test.cpp
  nn/cross_entropy_test.cpp nn/metrics_test.cpp nn/optim_test.cpp nn/unet_test.cpp
  nn/weights_test.cpp
  nn/ops/batch_norm_test.cpp nn/ops/bias_test.cpp nn/ops/conv_test.cpp nn/ops/layout_test.cpp
  nn/ops/max_pool_test.cpp
  nn/train/hub_test.cpp nn/train/learner_test.cpp nn/train/state_test.cpp
  tools/ranks_test.cpp tools/resume_test.cpp tools/tools_test.cpp)
target_link_libraries(unet_test_cases PUBLIC unet_tools GTest::gmock rapidcheck
                      nlohmann_json::nlohmann_json PkgConfig::Highway PkgConfig::Stb PNG::PNG)
# Tests take far longer to optimise than to run.
target_compile_options(unet_test_cases PUBLIC $<$<COMPILE_LANGUAGE:CXX>:-O1>)

# A few processes, not one a test: each would spend half a second loading cuDNN.
function(unet_add_shards program count)
  foreach(number RANGE 1 ${count})
    math(EXPR index "${number} - 1")
    add_test(NAME ${program}_${number} COMMAND ${program} ${ARGN})
    set_tests_properties(${program}_${number} PROPERTIES TIMEOUT 900
                         ENVIRONMENT "GTEST_TOTAL_SHARDS=${count};GTEST_SHARD_INDEX=${index}")
  endforeach()
endfunction()

# On the CPU, and on a real GPU wherever there is one. It finds the tools in ../bin.
add_executable(unet_tests)
target_link_libraries(unet_tests PRIVATE unet_test_cases unet_gpu unet_nccl)
add_dependencies(unet_tests tools)
unet_add_shards(unet_tests 2)

if(UNET_HAS_CUDA)
  add_subdirectory(sim)
endif()
