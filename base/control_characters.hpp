#pragma once

#include <string_view>

#include "base/bytes.hpp"

namespace trnkit {

// The length of the control character that starts UTF-8 `text`, or 0. Its last byte is its number.
inline size_t control_size(std::string_view text) {
  const auto byte = static_cast<u8>(text[0]);
  if (byte < 0x20 || byte == 0x7f) {
    return 1;
  }
  return byte == 0xc2 && text.size() > 1 && static_cast<u8>(text[1]) - 0x80U < 0x20 ? 2 : 0;
}

}  // namespace trnkit
