add_executable(bench_loader loader.cpp)
target_link_libraries(bench_loader PRIVATE unet_tools unet_gpu unet_nccl)
