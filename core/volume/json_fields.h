// Fields of nnU-Net's JSON files. Each reader throws InputError, with the key.
#pragma once

#include <cstdint>
#include <string>

#include "core/error.h"
#include "core/json.h"

namespace unet {

inline const OrderedJson& json_field(const OrderedJson& object, const std::string& key) {
  if (!object.contains(key)) throw InputError("it has no \"{}\"", key);
  return object.at(key);
}

/// `what` is how an error calls the value.
inline int64_t json_integer(const OrderedJson& value, std::string_view what, int64_t min,
                            int64_t max) {
  if (value.is_number()) {
    const double number = value.get<double>();
    if (number >= static_cast<double>(min) && number <= static_cast<double>(max) &&
        number == static_cast<double>(static_cast<int64_t>(number)))
      return static_cast<int64_t>(number);
  }
  throw InputError("{} is {}, where a whole number from {} to {} should be", what, dump_json(value),
                   min, max);
}

inline OrderedJson json_list(const OrderedJson& value, std::string_view what, int64_t length) {
  if (!value.is_array() || std::ssize(value) != length)
    throw InputError("{} is {}, where a list of {} should be", what, dump_json(value), length);
  return value;
}

}  // namespace unet
