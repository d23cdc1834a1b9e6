#include "base/bytes.hpp"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include "base/error.hpp"

namespace trnkit {

void throw_out_of_bounds(size_t offset, size_t length, size_t size) {
  throw InputError("a structure of {} bytes is too short for {} bytes at offset {}", size, length,
                   offset);
}

std::string to_hex(ByteView bytes) {
  return absl::BytesToHexString({bytes.chars().data(), bytes.size()});
}

std::string from_hex(std::string_view digits) {
  if (digits.size() % 2 != 0 || !std::ranges::all_of(digits, absl::ascii_isxdigit)) {
    throw UsageError("'{}' is not a run of hex bytes", digits);
  }
  return absl::HexStringToBytes({digits.data(), digits.size()});
}

}  // namespace trnkit
