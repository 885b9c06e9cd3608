unet_layer(unet_training
  COLD class_weights.cpp examples.cpp fit.cpp learner.cpp monitor.cpp options.cpp rank.cpp
       rate_sweep.cpp run.cpp scorekeeper.cpp starting_weights.cpp
       checkpoint/checkpoint.cpp checkpoint/identity.cpp checkpoint/resume.cpp
       checkpoint/run_folder.cpp checkpoint/run_record.cpp
       hub/http.cpp hub/hub.cpp
       plan/memory_plan.cpp plan/plan.cpp plan/planner.cpp plan/share.cpp
  PUBLIC unet_pth unet_data unet_dist
  PRIVATE CURL::libcurl)
