unet_layer(unet_dist
  SOURCES gloo.cpp shared_sum.cpp
  COLD connect.cpp devices.cpp launcher.cpp link.cpp process_group.cpp rendezvous.cpp signals.cpp
       socket.cpp watchdog.cpp
  PUBLIC unet_core
  PRIVATE ${GLOO_LIBRARY})
target_include_directories(unet_dist SYSTEM PRIVATE ${GLOO_INCLUDE_DIR})

if(UNET_HAS_NCCL)
  # The simulator defines NCCL's functions itself, and so leaves nccl_library.cpp out of its link.
  target_sources(unet_dist PRIVATE nccl.cpp nccl_library.cpp)
  set_property(SOURCE nccl_library.cpp PROPERTY COMPILE_OPTIONS -fvisibility=hidden)
  target_link_libraries(unet_dist PRIVATE unet_cuda_headers)
  target_compile_definitions(unet_dist PRIVATE UNET_HAS_NCCL=true)
else()
  target_compile_definitions(unet_dist PRIVATE UNET_HAS_NCCL=false)
endif()
