#include "core/json.h"

namespace unet {

Json parse_json(std::string_view text) { return Json::parse(text); }

std::string dump_json(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string dump_json(const OrderedJson& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

std::string dump_cbor(const Json& value) {
  std::string bytes;
  Json::to_cbor(value, bytes);
  return bytes;
}

Json parse_cbor(std::string_view bytes) { return Json::from_cbor(bytes); }

}  // namespace unet
