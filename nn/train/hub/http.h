#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace unet {

struct HttpRequest {
  std::string url;
  std::vector<std::string>
      headers;                ///< Credentials among them do not follow a redirect to another host.
  long timeout_seconds = 10;  ///< To connect, and then for the transfer to stall.
};

struct HttpResponse {
  long status = 0;
  std::string failure;     ///< Empty if the whole body arrived, with a status of success.
  bool connected = false;  ///< Some server was reached.
  bool timed_out = false;
  /// By lower-case name. Over redirects, each keeps the first value that it had.
  std::map<std::string, std::string> headers;

  /// Empty if there is none.
  std::string header(const std::string& name) const {
    return headers.contains(name) ? headers.at(name) : "";
  }
};

/// Gets the response so far with each piece of its body, and returns whether to go on.
using HttpSink = std::function<bool(const HttpResponse&, std::string_view)>;

/// Follows redirects. Rethrows what `sink` throws.
HttpResponse http_get(const HttpRequest& request, const HttpSink& sink);

}  // namespace unet
