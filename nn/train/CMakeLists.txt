unet_layer(unet_training
  COLD checkpoint.cpp class_weights.cpp examples.cpp fit.cpp http.cpp hub.cpp identity.cpp
       learner.cpp memory_plan.cpp monitor.cpp options.cpp plan.cpp planner.cpp rank.cpp
       rate_sweep.cpp resume.cpp run.cpp run_folder.cpp run_record.cpp scorekeeper.cpp share.cpp
       starting_weights.cpp
  PUBLIC unet_pth unet_data unet_dist
  PRIVATE CURL::libcurl)
