unet_layer(unet_core
  SOURCES allocator.cpp checksum.cpp context.cpp cpu_driver.cpp device.cpp graph.cpp job_queue.cpp
          memory_check.cpp op.cpp plan_driver.cpp random.cpp recompute.cpp row_partition.cpp
          stream.cpp tape.cpp tensor.cpp thread_pool.cpp unicode.cpp
          image/framing.cpp volume/cropping.cpp volume/intensities.cpp volume/orientation.cpp
  COLD cgroup.cpp device_list.cpp file.cpp format.cpp json.cpp noise.cpp profiler.cpp trace.cpp
       volume/dataset_json.cpp volume/plans_json.cpp
  PUBLIC fmt::fmt Threads::Threads nlohmann_json::nlohmann_json
  PRIVATE PkgConfig::Utf8proc ZLIB::ZLIB)

if(UNET_HAS_CUDA)
  target_sources(unet_core PRIVATE cuda/driver.cpp nvidia_library.cpp)
  target_link_libraries(unet_core PRIVATE unet_cuda_headers ${CMAKE_DL_LIBS})
  list(JOIN UNET_NVIDIA_FOLDERS : folders)
  set_property(SOURCE nvidia_library.cpp PROPERTY COMPILE_DEFINITIONS
               UNET_CUDA_MAJOR=${CUDAToolkit_VERSION_MAJOR} UNET_NVIDIA_FOLDERS="${folders}"
               UNET_IN_PYTHON_PACKAGE=$<IF:$<BOOL:${SKBUILD}>,true,false>)
else()
  target_sources(unet_core PRIVATE cuda/absent.cpp)
endif()
