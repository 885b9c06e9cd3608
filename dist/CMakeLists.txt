unet_layer(unet_dist
  SOURCES gloo.cpp shared_sum.cpp
  COLD connect.cpp devices.cpp launcher.cpp link.cpp process_group.cpp rendezvous.cpp signals.cpp
       socket.cpp watchdog.cpp
  PUBLIC unet_core
  PRIVATE ${GLOO_LIBRARY})
target_include_directories(unet_dist SYSTEM PRIVATE ${GLOO_INCLUDE_DIR})

# unet_nccl: what a program that trains links beside unet_gpu. The simulator has its own NCCL.
add_library(unet_nccl INTERFACE)
if(UNET_HAS_CUDA)
  find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${NCCL_ROOT} ${CUDAToolkit_INCLUDE_DIRS}
            PATH_SUFFIXES include)
  find_library(NCCL_LIBRARY NAMES nccl libnccl.so.2 HINTS ${NCCL_ROOT} ${CUDAToolkit_LIBRARY_DIR}
               PATH_SUFFIXES lib lib64)
endif()
if(UNET_HAS_CUDA AND NCCL_INCLUDE_DIR AND NCCL_LIBRARY)
  target_sources(unet_dist PRIVATE nccl.cpp)
  target_include_directories(unet_cuda_headers SYSTEM INTERFACE ${NCCL_INCLUDE_DIR})
  target_link_libraries(unet_dist PRIVATE unet_cuda_headers)
  target_link_libraries(unet_nccl INTERFACE unet_dist ${NCCL_LIBRARY})
  target_compile_definitions(unet_dist PRIVATE UNET_HAS_NCCL=true)
else()
  if(UNET_HAS_CUDA)
    message(NOTICE "libunet: building for one GPU a run, because NCCL was not found (set NCCL_ROOT)")
  endif()
  target_compile_definitions(unet_dist PRIVATE UNET_HAS_NCCL=false)
endif()
