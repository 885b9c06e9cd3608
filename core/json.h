// JSON's parser and writers, compiled once: each costs seconds in every file that calls it.
#pragma once

#include <nlohmann/json.hpp>

#include <string>
#include <string_view>

namespace unet {

using Json = nlohmann::json;
using OrderedJson = nlohmann::ordered_json;

/// Throws Json::exception.
Json parse_json(std::string_view text);

/// On one line, unless there is an indent. Bytes that are not UTF-8 are replaced.
std::string dump_json(const Json& value);
std::string dump_json(const OrderedJson& value, int indent = -1);

/// CBOR, which unlike JSON's text keeps NaN, infinities and any bytes.
std::string dump_cbor(const Json& value);
Json parse_cbor(std::string_view bytes);

}  // namespace unet
