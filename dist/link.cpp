#include "dist/link.h"

#include <limits>
#include <string_view>

namespace unet::dist {

void Link::post(const Message& message) {
  if (!open_) return;
  outbox_ += encode(message.kind) + encode(message.number) + counted(message.text);
  flush();
}

void Link::flush() {
  std::string_view rest = std::string_view(outbox_).substr(sent_);
  // If the peer has gone, receiving will show it, after whatever it said last.
  if (!rest.empty() && !peer_.socket.send_some(rest)) rest = {};
  if (rest.empty()) outbox_.clear();
  sent_ = outbox_.size() - rest.size();
}

std::vector<Message> Link::pump() {
  std::vector<Message> messages;
  if (!open_) return messages;
  flush();
  for (size_t had = std::string::npos; open_ && had != inbox_.size();) {
    had = inbox_.size();
    open_ = peer_.socket.receive_some(inbox_, std::numeric_limits<size_t>::max());
    if (inbox_.size() > had) silent_seconds = 0;
  }

  constexpr size_t kHeader = 1 + 2 * sizeof(int64_t);
  std::string_view rest = inbox_;
  while (rest.size() >= kHeader) {
    const auto length = decode<uint64_t>(rest.substr(1 + sizeof(int64_t)));
    if (length > rest.size() - kHeader) break;
    messages.push_back({decode<Message::Kind>(rest), decode<int64_t>(rest.substr(1)),
                        std::string(rest.substr(kHeader, length))});
    rest.remove_prefix(kHeader + length);
  }
  inbox_.erase(0, inbox_.size() - rest.size());
  return messages;
}

}  // namespace unet::dist
