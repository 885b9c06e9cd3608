unet_layer(unet_data
  SOURCES cache/cached_raster.cpp cache/store.cpp
          decode/absent.cpp decode/encoded_file.cpp decode/exif.cpp decode/header.cpp
          decode/open.cpp decode/stb.cpp
          encode/png.cpp
          image/canvas.cpp image/degrade.cpp image/levels.cpp image/mask.cpp image/raster.cpp
          image/reduce.cpp
          load/augmentation.cpp load/loader.cpp load/packer.cpp load/staged_batch.cpp
          scan/mask_histogram.cpp
  COLD dataset.cpp
       cache/cache.cpp cache/lease.cpp
       discover/codes.cpp discover/csv.cpp discover/files.cpp discover/labels_file.cpp
       discover/layout.cpp discover/paired.cpp discover/pairing.cpp discover/text_file.cpp
       discover/unpaired.cpp
       image/georeference.cpp
       load/dump.cpp load/requests.cpp load/sampler.cpp
       scan/class_counts.cpp scan/classes.cpp scan/scan_result.cpp scan/scanner.cpp scan/sizing.cpp
       targets/images.cpp targets/labels.cpp targets/masks.cpp targets/targets.cpp
  PUBLIC unet_kernels
  PRIVATE PkgConfig::Stb ZLIB::ZLIB)

set(JPEG_sources decode/jpeg.cpp)
set(PNG_sources decode/png.cpp)
set(TIFF_sources decode/tiff.cpp decode/tiff_handle.cpp decode/tiff_planes.cpp
                 decode/tiff_samples.cpp encode/geotiff.cpp)
foreach(format JPEG PNG TIFF)
  if(UNET_IMAGE_LIBRARIES AND ${format}_FOUND)
    target_sources(unet_data PRIVATE ${${format}_sources})
    target_link_libraries(unet_data PRIVATE ${format}::${format})
    target_compile_definitions(unet_data PRIVATE UNET_HAS_${format})
  else()
    message(NOTICE "libunet: building without a library for ${format}")
  endif()
endforeach()
