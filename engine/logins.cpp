#include "engine/logins.hpp"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "base/error.hpp"

namespace trnkit {

std::string sid_text(ByteView sid) {
  constexpr size_t kHeaderSize = 8;  // revision, count, and a big-endian authority
  if (sid.size() <= kHeaderSize || sid[0] != 1 || sid.size() != kHeaderSize + size_t{4} * sid[1]) {
    return sid.empty() ? "" : "0x" + absl::AsciiStrToUpper(to_hex(sid));
  }
  std::string text = fmt::format("S-1-{}", std::byteswap(sid.get<u64>(0)) & 0xffffffffffff);
  for (size_t at = kHeaderSize; at < sid.size(); at += 4) {
    text += fmt::format("-{}", sid.get<u32>(at));
  }
  return text;
}

const std::string& LoginNames::name_of(const std::string& sid) {
  const auto [entry, is_new] = names_.try_emplace(sid);
  std::string& name = entry->second;
  if (!is_new || sid.empty()) {
    return name;
  }
  if (sid == "\x01") {
    return name = "sa";
  }
  if (!std::exchange(catalog_tried_, true)) {
    try {
      catalog_ = source_.snapshot({}, {.schemas_only = true});
    } catch (const InputError& error) {
      source_.services().observer.note(fmt::format("logins have no names: {}", error.what()));
    }
  }
  name = catalog_ ? catalog_->user_name(sid) : "";
  return name.empty() ? name = sid_text(sid) : name;
}

bool LoginNames::is_one_of(const std::string& sid, const std::vector<std::string>& wanted) {
  return std::ranges::any_of(wanted, [&](const std::string& login) {
    return absl::EqualsIgnoreCase(login, sid_text(sid)) ||
           absl::EqualsIgnoreCase(login, name_of(sid));
  });
}

}  // namespace trnkit
