#include "apply/mapping/settings_file.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>

namespace trnkit {
namespace {

using Json = nlohmann::json;

std::string plain_word(const std::string& text) {
  return absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
}

// Windows PowerShell saves UTF-16 with a byte order mark.
std::string in_utf8(std::string_view bytes) {
  UErrorCode status = U_ZERO_ERROR;
  const auto size = static_cast<i32>(bytes.size());
  const char* encoding = ucnv_detectUnicodeSignature(bytes.data(), size, nullptr, &status);
  std::string text;
  return encoding == nullptr || std::string_view(encoding) == "UTF-8"
             ? std::string(bytes)
             : icu::UnicodeString(bytes.data(), size, encoding).toUTF8String(text);
}

}  // namespace

Json parse_settings(std::string_view bytes) {
  constexpr int kDeepest = 32;
  const std::string text = in_utf8(bytes);
  if (text.contains('\0')) {
    throw UsageError("it is not text in UTF-8, nor in UTF-16 with a byte order mark");
  }
  std::vector<std::set<std::string>> keys;
  const auto check = [&](int depth, Json::parse_event_t event, Json& value) {
    if (depth > kDeepest) {
      throw UsageError("it is nested more than {} deep", kDeepest);
    }
    if (event == Json::parse_event_t::object_start) {
      keys.emplace_back();
    } else if (event == Json::parse_event_t::object_end) {
      keys.pop_back();
    } else if (event == Json::parse_event_t::key &&
               !keys.back().insert(plain_word(value.get<std::string>())).second) {
      throw UsageError("an object has the key {} twice", value.dump());
    }
    return true;
  };
  try {
    return Json::parse(text, check, true, true);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    throw UsageError("it is not JSON in UTF-8: {}", message.substr(message.find("] ") + 2));
  }
}

SettingsObject::SettingsObject(const Json& value, std::string where)
    : value_(&value), where_(std::move(where)) {
  if (!value.is_object()) {
    fail("expected an object in braces, not this {}", value.type_name());
  }
}

const Json* SettingsObject::find(const std::string& key) {
  read_.insert(plain_word(key));
  for (const auto& [name, value] : value_->items()) {
    if (plain_word(name) == plain_word(key) && !value.is_null()) {
      return &value;
    }
  }
  return nullptr;
}

std::optional<std::string> SettingsObject::text(const std::string& key) {
  const Json* value = find(key);
  if (value == nullptr) {
    return std::nullopt;
  }
  if (value->is_structured()) {
    fail("\"{}\" must be a single value", key);
  }
  if (value->is_number_float() && std::abs(value->get<double>()) >= 1e15) {
    fail("\"{}\" is too long for a JSON number; put it in quotes", key);
  }
  return value->is_string() ? value->get<std::string>() : value->dump();
}

std::string SettingsObject::required(const std::string& key) {
  std::optional<std::string> value = text(key);
  if (!value) {
    fail("\"{}\" is missing", key);
  }
  return *value;
}

std::optional<std::string> SettingsObject::word(const std::string& key) {
  const std::optional<std::string> value = text(key);
  return value ? std::optional(plain_word(*value)) : std::nullopt;
}

std::optional<i64> SettingsObject::number(const std::string& key) {
  std::optional<std::string> digits = word(key);
  i64 value = 0;
  if (digits && digits->ends_with(".0")) {
    digits->resize(digits->size() - 2);
  }
  if (digits && (!absl::SimpleAtoi(*digits, &value) || std::abs(value / 2) > i64{1} << 32)) {
    fail("\"{}\" must be a whole number of ordinary size, not '{}'", key, *digits);
  }
  return digits ? std::optional(value) : std::nullopt;
}

std::optional<bool> SettingsObject::flag(const std::string& key) {
  const std::optional<std::string> value = word(key);
  if (value && value != "true" && value != "false") {
    fail("\"{}\" must be true or false, not '{}'", key, *value);
  }
  return value ? std::optional(value == "true") : std::nullopt;
}

std::optional<SettingsObject> SettingsObject::object(const std::string& key) {
  const Json* value = find(key);
  return value == nullptr ? std::nullopt
                          : std::optional(SettingsObject(*value, where_ + ", " + key));
}

const Json& SettingsObject::array(const std::string& key) {
  static const Json kNone = Json::array();
  const Json* value = find(key);
  if (value != nullptr && !value->is_array()) {
    fail("\"{}\" must be a list in square brackets", key);
  }
  return value == nullptr ? kNone : *value;
}

std::vector<SettingsObject> SettingsObject::objects(const std::string& key) {
  std::vector<SettingsObject> items;
  for (const Json& item : array(key)) {
    items.emplace_back(item, fmt::format("{}, item {} of {}", where_, items.size() + 1, key));
  }
  return items;
}

std::vector<std::string> SettingsObject::texts(const std::string& key) {
  std::vector<std::string> items;
  for (const Json& item : array(key)) {
    if (!item.is_string()) {
      fail("\"{}\" must be a list of strings", key);
    }
    items.push_back(item.get<std::string>());
  }
  return items;
}

std::string SettingsObject::text_without(std::initializer_list<const char*> keys) {
  Json rest = *value_;
  for (const char* key : keys) {
    find(key);
    rest.erase(key);
  }
  return rest.dump();
}

std::vector<std::string> SettingsObject::unread() const {
  std::vector<std::string> keys;
  for (const auto& [name, value] : value_->items()) {
    if (!read_.contains(plain_word(name)) && !value.empty()) {
      keys.push_back(name);
    }
  }
  return keys;
}

void SettingsObject::require_all_read() const {
  if (const std::vector<std::string> keys = unread(); !keys.empty()) {
    fail("\"{}\" is unknown or has no meaning here", keys[0]);
  }
}

}  // namespace trnkit
