#pragma once

#include <filesystem>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include "nn/train/recipe.h"

namespace unet::tools {

/// The Python package, which has started this process and listens on an inherited socket. They
/// speak in lines of JSON. The two are installed together, so this is no interface.
///
/// UNET_LISTENER has the socket's number, and UNET_LISTENER_METRICS the names of the metrics that
/// Python works out, between commas.
class Listener : Immovable {
 public:
  /// With no listener, it does nothing.
  Listener();

  explicit operator bool() const { return socket_ >= 0; }

  void tell_folder(const std::filesystem::path& folder) const;
  void tell_progress(const std::string& label, double fraction, const std::string& detail) const;

  /// They refer to this object.
  std::vector<OwnMetric> metrics() const;

 private:
  /// If the listener has gone, the run is told to save and stop.
  void tell(const nlohmann::json& event) const;
  double ask(const std::string& metric, const ConfusionMatrix& matrix) const;

  int socket_ = -1;
};

}  // namespace unet::tools
