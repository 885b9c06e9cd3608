# The libunet package: its Python files, the extension, and the tools in its bin/.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
unset(nanobind_DIR CACHE)  # It may be another Python's.
find_package(nanobind 3.1 CONFIG REQUIRED PATHS ${nanobind_ROOT} NO_DEFAULT_PATH)

# With its backend in a package of its own, one extension serves every Python from 3.10 on.
nanobind_add_module(_engine BACKEND_MODULE nanobind_backend NB_SUPPRESS_WARNINGS NOMINSIZE
                    engine.cpp objects.cpp volumes.cpp)
target_link_libraries(_engine PRIVATE unet_data unet_pth unet_gpu)
target_compile_definitions(_engine PRIVATE UNET_VERSION="${PROJECT_VERSION}")
# PyTorch may be in the same process, with a CUDA runtime of its own.
target_link_options(_engine PRIVATE LINKER:--exclude-libs,ALL LINKER:--as-needed)
add_custom_target(unet_python DEPENDS _engine)

set(only COMPONENT python EXCLUDE_FROM_ALL)
install(DIRECTORY libunet DESTINATION . ${only} PATTERN __pycache__ EXCLUDE)
install(TARGETS _engine DESTINATION libunet ${only})
install(TARGETS unet_cpp LIBRARY DESTINATION libunet/lib ${only} NAMELINK_SKIP)

# Here the tools share one library. Each would otherwise carry its own copy of the code for every GPU.
foreach(tool IN LISTS UNET_TOOLS)
  add_executable(python_${tool} $<TARGET_OBJECTS:${tool}_main>)
  target_link_libraries(python_${tool} PRIVATE unet_cpp)
  set_target_properties(python_${tool} PROPERTIES OUTPUT_NAME ${tool} INSTALL_RPATH $ORIGIN/../lib)
  add_dependencies(unet_python python_${tool})
  install(TARGETS python_${tool} DESTINATION libunet/bin ${only})
endforeach()
