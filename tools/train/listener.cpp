#include "tools/train/listener.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>
#include <cerrno>
#include <cmath>
#include <csignal>
#include "core/environment.h"
#include "core/json.h"
#include "data/text/text_file.h"
#include "tools/cli/option_kinds.h"

namespace unet::tools {

Listener::Listener() {
  const std::optional<std::string> number = environment("UNET_LISTENER");
  if (!number || environment("UNET_RANK")) return;  // The ranks that this one starts do not get it.
  socket_ = static_cast<int>(parse_integer(*number, 0, INT32_MAX));
  fcntl(socket_, F_SETFD, FD_CLOEXEC);
}

void Listener::tell(const Json& event) const {
  if (socket_ < 0) return;
  const std::string line = dump_json(event) + '\n';
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t sent = send(socket_, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno == EINTR) continue;
    if (sent < 0) return static_cast<void>(kill(getpid(), SIGTERM));
    rest.remove_prefix(sent);
  }
}

void Listener::tell_folder(const std::filesystem::path& folder) const {
  const std::string& path = folder.native();  // It need not be UTF-8.
  tell({{"event", "folder"}, {"path", std::vector<uint8_t>(path.begin(), path.end())}});
}

void Listener::tell_progress(const std::string& label, double fraction,
                             const std::string& detail) const {
  tell({{"event", "progress"}, {"label", label}, {"fraction", fraction}, {"detail", detail}});
}

double Listener::ask(const std::string& metric, const ConfusionMatrix& matrix) const {
  tell({{"event", "metric"},
        {"name", metric},
        {"classes", matrix.classes},
        {"counts", matrix.counts}});
  double score = 0;
  ssize_t received = 0;
  do {
    received = recv(socket_, &score, sizeof score, MSG_WAITALL);
  } while (received < 0 && errno == EINTR);
  return received == sizeof score ? score : NAN;
}

std::vector<OwnMetric> Listener::metrics() const {
  std::vector<OwnMetric> all;
  for (const std::string& name :
       data::pieces(environment("UNET_LISTENER_METRICS").value_or(""), ","))
    all.push_back(
        {name, [this, name](const ConfusionMatrix& matrix) { return ask(name, matrix); }});
  return all;
}

}  // namespace unet::tools
