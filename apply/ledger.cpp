#include "apply/ledger.hpp"

#include <absl/strings/numbers.h>
#include <nlohmann/json.hpp>

#include "base/error.hpp"

namespace trnkit {

LedgerEntry::LedgerEntry(std::string_view text) {
  try {
    nlohmann::json::parse(text).get_to(fields_);
  } catch (const nlohmann::json::exception&) {
    throw Error("the position that the target holds is damaged: {}", text.substr(0, 200));
  }
}

std::string LedgerEntry::text() const {
  return nlohmann::json(fields_).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

std::string LedgerEntry::get(const std::string& name) const {
  const auto found = fields_.find(name);
  return found == fields_.end() ? "" : found->second;
}

u64 LedgerEntry::number(const std::string& name) const {
  const std::string digits = get(name);
  u64 value = 0;
  if (!digits.empty() && !absl::SimpleAtoi(digits, &value)) {
    throw Error("the position that the target holds is damaged: its {} is '{}'", name, digits);
  }
  return value;
}

std::vector<std::string> LedgerEntry::list(const std::string& name) const {
  std::vector<std::string> items;
  for (auto item = fields_.find(name + " 0"); item != fields_.end();
       item = fields_.find(fmt::format("{} {}", name, items.size()))) {
    items.push_back(item->second);
  }
  return items;
}

void LedgerEntry::set_list(const std::string& name, const std::vector<std::string>& items) {
  for (size_t i = 0; i < items.size(); ++i) {
    set(fmt::format("{} {}", name, i), items[i]);
  }
}

std::string entry_name(std::string_view kind, ObjectId table) {
  return fmt::format("{}/{}", kind, static_cast<i32>(table));
}

std::optional<ObjectId> table_of_entry(std::string_view kind, std::string_view name) {
  const std::string prefix = fmt::format("{}/", kind);
  i32 id = 0;
  if (name.starts_with(prefix) && absl::SimpleAtoi(std::string(name.substr(prefix.size())), &id)) {
    return ObjectId{id};
  }
  return std::nullopt;
}

// FNV-1a. Abseil's and the standard library's hashes may change between runs.
std::string fingerprint(std::string_view text) {
  u64 hash = 0xcbf29ce484222325;
  for (const u8 byte : ByteView(text)) {
    hash = (hash ^ byte) * 0x100000001b3;
  }
  return fmt::format("{:016x}", hash);
}

}  // namespace trnkit
