// DMS's JSON files, read strictly: whatever is not understood is named. For .cpp files only.
#pragma once

#include <optional>
#include <set>
#include <string>

#include <nlohmann/json.hpp>

#include "base/bytes.hpp"
#include "base/error.hpp"

namespace trnkit {

// Throws UsageError, also for a key that an object has twice.
nlohmann::json parse_settings(std::string_view bytes);

// An object whose keys are read without regard to case, and where null stands for absent. Numbers
// and truth values may be written as strings. Each call throws UsageError for another type.
class SettingsObject {
 public:
  SettingsObject(const nlohmann::json& value, std::string where);

  const std::string& where() const { return where_; }

  bool has(const std::string& key) { return find(key) != nullptr; }
  std::optional<std::string> text(const std::string& key);
  std::string required(const std::string& key);
  std::optional<std::string> word(const std::string& key);  // trimmed and in lower case
  std::optional<i64> number(const std::string& key);
  std::optional<bool> flag(const std::string& key);
  std::optional<SettingsObject> object(const std::string& key);
  std::vector<SettingsObject> objects(const std::string& key);
  std::vector<std::string> texts(const std::string& key);

  // The object as JSON, without these keys, which count as read.
  std::string text_without(std::initializer_list<const char*> keys);

  // The keys with a value that no call has asked for.
  std::vector<std::string> unread() const;
  void require_all_read() const;

  template <class... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> text, Args&&... args) const {
    throw UsageError("{}: {}", where_, fmt::vformat(text, fmt::make_format_args(args...)));
  }

 private:
  const nlohmann::json* find(const std::string& key);
  const nlohmann::json& array(const std::string& key);

  const nlohmann::json* value_;
  std::string where_;
  std::set<std::string> read_;
};

}  // namespace trnkit
