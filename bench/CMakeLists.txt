find_package(benchmark REQUIRED)

add_executable(bench_loader loader.cpp)
target_link_libraries(bench_loader PRIVATE unet_tools unet_gpu)

add_library(unet_bench_code OBJECT convolutions.cpp kernels.cpp main.cpp suite.cpp training.cpp
            volumes.cpp)
target_link_libraries(unet_bench_code PUBLIC unet_tools benchmark::benchmark)
target_compile_options(unet_bench_code PRIVATE -O1)  # All that is timed lies in the library.
unet_precompile(unet_bench_code)
add_executable(unet_bench)
target_link_libraries(unet_bench PRIVATE unet_bench_code unet_gpu)
if(TARGET unet_sim)  # For a rehearsal of the GPU kit.
  add_executable(sim_unet_bench EXCLUDE_FROM_ALL)
  target_link_libraries(sim_unet_bench PRIVATE unet_bench_code unet_sim)
  set_target_properties(sim_unet_bench PROPERTIES OUTPUT_NAME unet_bench
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/sim/tests)
endif()

# They must run; no time is checked.
set(once --size 32 --batch-size 2 --benchmark_min_time=0.001)
add_test(NAME bench_runs COMMAND unet_bench --devices cpu ${once})
add_test(NAME bench_runs_on_ranks COMMAND unet_bench --devices cpu,cpu --benchmark_filter=/64/)
