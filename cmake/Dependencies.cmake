# Libraries from the system. cmake/packages.sh installs them on Debian and Ubuntu.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt 8 REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(CLI11 2.1 REQUIRED)
find_package(CURL REQUIRED)
find_package(ZLIB REQUIRED)
find_library(GLOO_LIBRARY gloo REQUIRED)
find_path(GLOO_INCLUDE_DIR gloo/allreduce.h REQUIRED)
pkg_check_modules(Highway REQUIRED IMPORTED_TARGET libhwy>=1.0)
pkg_check_modules(Stb REQUIRED IMPORTED_TARGET stb)

# Each takes a format over from stb_image, which has no TIFF and decodes only whole images.
if(UNET_IMAGE_LIBRARIES)
  find_package(JPEG)
  find_package(PNG)
  find_package(TIFF 4.5)
endif()
