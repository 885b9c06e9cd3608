unet_layer(unet_training
  COLD class_weights.cpp evaluator.cpp examples.cpp fit.cpp learner.cpp lr_finder.cpp monitor.cpp
       options.cpp run.cpp starting_weights.cpp trainer.cpp
       checkpoint/checkpoint.cpp checkpoint/identity.cpp checkpoint/resume.cpp
       checkpoint/run_folder.cpp checkpoint/run_record.cpp
       hub/http.cpp hub/hub.cpp
       plan/memory_plan.cpp plan/planner.cpp plan/shard.cpp plan/step_cost.cpp
  PUBLIC unet_pth unet_data unet_dist
  PRIVATE CURL::libcurl)
