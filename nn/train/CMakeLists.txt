unet_layer(unet_training
  SOURCES fit.cpp http.cpp hub.cpp learner.cpp plan.cpp rank.cpp run.cpp starting_weights.cpp
  PUBLIC unet_nn unet_data
  PRIVATE CURL::libcurl)
