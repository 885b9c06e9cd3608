unet_layer(unet_tools
  SOURCES shapes.cpp
          eval/class_scorers.cpp eval/image_scorer.cpp eval/true_objects.cpp
          predict/geojson_file.cpp predict/image_files.cpp predict/mask_files.cpp predict/no_data.cpp predict/npy.cpp
          predict/object_files.cpp predict/with_objects.cpp predict/slice_overlay.cpp
          report/pictures.cpp
  COLD doctor.cpp
       cli/command_line.cpp cli/console.cpp cli/label_options.cpp cli/launch.cpp
       cli/option_kinds.cpp
       cpp/checkpointer.cpp cpp/host_tensors.cpp cpp/program.cpp cpp/rank.cpp cpp/state_dict.cpp
       eval/eval.cpp eval/eval_items.cpp eval/scores.cpp eval/threshold_curve.cpp
       eval/eval_cases.cpp eval/eval_models.cpp eval/eval_volumes.cpp eval/volume_scores.cpp
       eval/totals.cpp
       predict/class_table.cpp predict/inference.cpp predict/inference_options.cpp
       predict/predict.cpp predict/world_file.cpp predict/stack_files.cpp
       predict/predict_volumes.cpp predict/volume_inference.cpp
       report/case_table.cpp
       report/chart.cpp report/comparison.cpp report/csv.cpp report/history.cpp report/html.cpp
       report/report.cpp report/reporter.cpp report/tensorboard.cpp
       train/config_file.cpp train/fine_tune.cpp train/folds.cpp
       train/listener.cpp train/lr_find_files.cpp train/presets.cpp train/profile.cpp
       train/repeat_command.cpp train/summary.cpp train/train.cpp train/train_options.cpp
       train/data_options.cpp train/model_options.cpp train/volume_options.cpp
  PUBLIC unet_training
  PRIVATE CLI11::CLI11)
target_compile_definitions(unet_tools PRIVATE UNET_VERSION="${PROJECT_VERSION}")

unet_layer(unet_exporter COLD export/export.cpp export/import.cpp export/main.cpp
           PUBLIC unet_tools unet_onnx)

# The mains are objects of their own, since tests/sim links them a second time.
set(UNET_TOOLS unet_compare unet_doctor unet_eval unet_export unet_predict unet_shapes unet_train)
set(UNET_TOOLS ${UNET_TOOLS} PARENT_SCOPE)
foreach(tool IN LISTS UNET_TOOLS)
  add_library(${tool}_main OBJECT ${tool}.cpp)
  target_link_libraries(${tool}_main PUBLIC unet_tools)
  unet_precompile(${tool}_main)
  add_executable(${tool})
  target_link_libraries(${tool} PRIVATE ${tool}_main unet_gpu)
  set_target_properties(${tool} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endforeach()
target_link_libraries(unet_export_main PUBLIC unet_exporter)

add_subdirectory(c)
add_subdirectory(cpp)
if(UNET_PYTHON)
  add_subdirectory(python)
endif()

if(PROJECT_IS_TOP_LEVEL)
  add_custom_target(tools DEPENDS ${UNET_TOOLS} language_model)
endif()
