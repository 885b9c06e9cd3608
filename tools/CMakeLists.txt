unet_layer(unet_tools
  SOURCES npy.cpp pictures.cpp prediction_files.cpp restored.cpp scorers.cpp shapes.cpp
  COLD class_table.cpp command_line.cpp console.cpp csv.cpp doctor.cpp eval.cpp eval_items.cpp
       history.cpp inference.cpp inference_options.cpp launch.cpp listener.cpp option_kinds.cpp
       predict.cpp profile.cpp repeat_command.cpp reporter.cpp scores.cpp summary.cpp
       sweep_files.cpp tensorboard.cpp train.cpp train_options.cpp cpp/program.cpp report/chart.cpp
       report/html.cpp report/report.cpp
  PUBLIC unet_training
  PRIVATE CLI11::CLI11)
target_compile_definitions(unet_tools PRIVATE UNET_VERSION="${PROJECT_VERSION}")

# The mains are objects of their own, since tests/sim links them a second time.
set(UNET_TOOLS unet_doctor unet_eval unet_export unet_predict unet_shapes unet_train)
set(UNET_TOOLS ${UNET_TOOLS} PARENT_SCOPE)
foreach(tool IN LISTS UNET_TOOLS)
  add_library(${tool}_main OBJECT ${tool}.cpp)
  target_link_libraries(${tool}_main PUBLIC unet_tools)
  unet_precompile(${tool}_main)
  add_executable(${tool})
  target_link_libraries(${tool} PRIVATE ${tool}_main unet_gpu unet_nccl)
  set_target_properties(${tool} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endforeach()
target_sources(unet_export_main PRIVATE export.cpp import.cpp)
unet_cold(export.cpp import.cpp)
target_link_libraries(unet_export_main PUBLIC unet_onnx)

add_subdirectory(c)
add_subdirectory(cpp)
if(UNET_PYTHON)
  add_subdirectory(python)
endif()

if(PROJECT_IS_TOP_LEVEL)
  add_custom_target(tools DEPENDS ${UNET_TOOLS})
endif()
