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
  std::string failure;  ///< Empty if the whole body arrived, with a status of success.
  /// By lower-case name. Over redirects, each keeps the first value that it had.
  std::map<std::string, std::string> headers;
};

/// Follows redirects, and gives the body to `sink` piece by piece. Rethrows what `sink` throws.
HttpResponse http_get(const HttpRequest& request,
                      const std::function<void(std::string_view)>& sink);

}  // namespace unet
