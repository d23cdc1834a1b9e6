#pragma once

#include <string>
#include <string_view>

namespace trnkit {

// A JSON string with its quotes, for reports. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

}  // namespace trnkit
