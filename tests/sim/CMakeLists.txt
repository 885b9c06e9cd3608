# unet_sim takes the place of unet_gpu: the same .cu files through the host compiler, and stand-ins
# for what needs a GPU. It is test equipment, and is never installed.

find_package(Boost 1.71 REQUIRED COMPONENTS context)
pkg_check_modules(OpenBlas REQUIRED IMPORTED_TARGET openblas)

# Adds .cu files to a target as C++, in `count` units.
function(unet_simulate target count)
  unet_add_merged(${target} ${count} cpp "#include \"tests/sim/language.h\"\n" ${ARGN})
  target_compile_definitions(${target} PRIVATE UNET_SIMULATOR="tests/sim/launch.h")
  target_compile_options(${target} PRIVATE -O2 -Wno-unknown-pragmas -fsanitize=alignment
                         -fno-sanitize-recover=alignment)
  target_link_libraries(${target} PRIVATE unet_options unet_cuda_headers)
endfunction()

add_library(unet_simulated_code OBJECT)
get_target_property(device_sources unet_device_code UNET_SOURCES)
unet_simulate(unet_simulated_code 2 ${device_sources})

add_library(unet_sim_runtime OBJECT cards.cpp convolution.cpp cublas.cpp cudnn.cpp descriptors.cpp
            grid.cpp kernel_image.cpp launch.cpp machine.cpp memory.cpp runtime.cpp scheduler.cpp)
target_link_libraries(unet_sim_runtime PUBLIC unet_dist unet_cuda_headers Boost::context
                      PkgConfig::OpenBlas)
unet_precompile(unet_sim_runtime)

if(UNET_HAS_NCCL)
  target_sources(unet_sim_runtime PRIVATE nccl.cpp)
endif()

add_library(unet_sim INTERFACE)
target_link_libraries(unet_sim INTERFACE $<TARGET_OBJECTS:unet_simulated_code>
                      $<TARGET_OBJECTS:unet_sim_runtime> unet_sim_runtime unet_kernels)
foreach(call Create Destroy SetStream GetLastErrorString BackendCreateDescriptor
             BackendDestroyDescriptor BackendSetAttribute BackendGetAttribute BackendExecute)
  target_link_options(unet_sim INTERFACE LINKER:--wrap=cudnn${call})
endforeach()

add_custom_target(sim)
foreach(tool IN LISTS UNET_TOOLS)
  add_executable(sim_${tool})
  target_link_libraries(sim_${tool} PRIVATE ${tool}_main unet_sim)
  set_target_properties(sim_${tool} PROPERTIES OUTPUT_NAME ${tool}
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/sim/bin)
  add_dependencies(sim sim_${tool})
endforeach()

add_executable(sim_language_model $<TARGET_OBJECTS:language_model_code>)
target_link_libraries(sim_language_model PRIVATE unet_tools unet_sim)
set_target_properties(sim_language_model PROPERTIES OUTPUT_NAME language_model
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/sim/bin)
add_dependencies(sim sim_language_model)

add_library(unet_planted_faults OBJECT)
unet_simulate(unet_planted_faults 1 ${CMAKE_CURRENT_SOURCE_DIR}/planted.cu)

# The same tests as unet_tests, of which it runs those on a GPU, and the simulator's own.
add_library(unet_sim_cases OBJECT embedding_test.cpp engines_test.cpp faults_test.cpp
            libraries_test.cpp nccl_test.cpp step_test.cpp volume_step_test.cpp)
target_link_libraries(unet_sim_cases PUBLIC unet_test_cases unet_sim_runtime)
target_precompile_headers(unet_sim_cases REUSE_FROM unet_test_support)
add_executable(unet_sim_tests)
target_link_libraries(unet_sim_tests PRIVATE unet_sim_cases unet_test_cases unet_c_test_cases
                      unet_planted_faults unet_sim)
set_target_properties(unet_sim_tests PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/sim/tests)
unet_link_stored_results(${PROJECT_BINARY_DIR}/sim/tests)
add_dependencies(unet_sim_tests sim)
unet_add_shards(unet_sim_tests 6 --gtest_filter=*gpu_*:Sim*)
