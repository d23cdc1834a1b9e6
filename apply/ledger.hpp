// The text of a ledger's entries: one JSON object of strings each.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"
#include "format/ids.hpp"

namespace trnkit {

class LedgerEntry {
 public:
  LedgerEntry() = default;

  // Throws Error for anything but what text() gave.
  explicit LedgerEntry(std::string_view text);
  std::string text() const;

  // A field that was never set is empty, 0 or false.
  std::string get(const std::string& name) const;
  u64 number(const std::string& name) const;
  std::vector<std::string> list(const std::string& name) const;
  bool flag(const std::string& name) const { return number(name) != 0; }

  void set_list(const std::string& name, const std::vector<std::string>& items);
  void set(const std::string& name, std::string value) { fields_[name] = std::move(value); }
  void set(const std::string& name, u64 value) { set(name, std::to_string(value)); }

 private:
  std::map<std::string, std::string> fields_;
};

// "kind/245575913", and back; nothing for a name of another kind.
std::string entry_name(std::string_view kind, ObjectId table);
std::optional<ObjectId> table_of_entry(std::string_view kind, std::string_view name);

// Sixteen hex digits that stay the same from one run and version to the next.
std::string fingerprint(std::string_view text);

}  // namespace trnkit
