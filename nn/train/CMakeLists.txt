unet_layer(unet_training
  SOURCES tasks/close_up.cpp
  COLD examples.cpp fit.cpp initial_state.cpp
       initial_weights.cpp learner.cpp lr_finder.cpp monitor.cpp options.cpp rank_device.cpp
       run_config.cpp startup.cpp train_state.cpp trainer.cpp
       checkpoint/checkpoint.cpp checkpoint/identity.cpp checkpoint/resume.cpp
       checkpoint/run_folder.cpp checkpoint/run_record.cpp checkpoint/saver.cpp
       checkpoint/snapshot.cpp
       classes/warnings.cpp classes/weights.cpp
       hub/download.cpp hub/http.cpp hub/hub.cpp hub/settings.cpp
       images/image_set.cpp images/image_trainer.cpp images/summary.cpp
       plan/memory_plan.cpp plan/planner.cpp plan/shard.cpp plan/snapshots.cpp
       plan/step_cost.cpp plan/traffic.cpp
       tasks/class_evaluator.cpp tasks/classify.cpp tasks/evaluator.cpp tasks/multilabel.cpp
       tasks/restore.cpp tasks/segment.cpp tasks/task.cpp
       volumes/planes.cpp volumes/run_plans.cpp volumes/summary.cpp volumes/volume_set.cpp
       volumes/volume_trainer.cpp volumes/whole_cases.cpp
  PUBLIC unet_pth unet_data unet_dist
  PRIVATE CURL::libcurl OpenSSL::Crypto)
