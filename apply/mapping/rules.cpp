#include "apply/mapping/rules.hpp"

#include <algorithm>
#include <map>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <unicode/unistr.h>

#include "apply/mapping/plain_value.hpp"
#include "apply/mapping/settings_file.hpp"

namespace trnkit {
namespace {

using Verb = TransformationRule::Verb;
using RuleObject = TransformationRule::Object;

std::u32string folded_characters(std::string_view text) {
  icu::UnicodeString folded = icu::UnicodeString::fromUTF8(text);
  folded.foldCase();
  std::u32string characters;
  for (i32 at = 0; at < folded.length(); at = folded.moveIndex32(at, 1)) {
    characters += static_cast<char32_t>(folded.char32At(at));
  }
  return characters;
}

// How much of the pattern matches this one character; 0 if it does not.
size_t match_one(std::u32string_view pattern, char32_t character) {
  const size_t close = pattern[0] == '[' ? pattern.find(']', 2) : std::u32string_view::npos;
  if (close == std::u32string_view::npos) {
    return pattern[0] == '_' || pattern[0] == character ? 1 : 0;
  }
  for (size_t at = 1; at < close; ++at) {
    const char32_t first = pattern[at];
    at += pattern[at + 1] == '-' && at + 2 < close ? 2 : 0;
    if (character >= first && character <= pattern[at]) {
      return close + 1;
    }
  }
  return 0;
}

// A name with white space around it is far more often a slip than meant, and would match nothing.
std::string read_name(SettingsObject& owner, const std::string& key, bool needed) {
  std::string name = needed ? owner.required(key) : owner.text(key).value_or("%");
  if (name.empty() || absl::StripAsciiWhitespace(name) != name || name.starts_with("\u00a0") ||
      name.ends_with("\u00a0")) {
    owner.fail(
        "\"{}\" is empty or has white space around it: '{}'; in a pattern, write that as [ ]", key,
        name);
  }
  return name;
}

// False for a rule that is only about views.
bool read_locator(SettingsObject& rule, Locator& locator, bool needs_table, bool needs_column) {
  std::optional<SettingsObject> fields = rule.object("object-locator");
  if (!fields) {
    rule.fail("\"object-locator\" is missing");
  }
  locator.schema = read_name(*fields, "schema-name", true);
  locator.table = read_name(*fields, "table-name", needs_table);
  locator.column = read_name(*fields, "column-name", false);
  locator.data_type = fields->word("data-type").value_or("");
  if (needs_column && !fields->text("column-name") && locator.data_type.empty()) {
    fields->fail("\"column-name\" is missing");
  }
  const std::string type = fields->word("table-type").value_or("table");
  if (type != "table" && type != "view" && type != "all") {
    fields->fail("\"table-type\" must be table, view or all");
  }
  fields->require_all_read();
  return type != "view";
}

Condition read_condition(SettingsObject& fields) {
  using Test = Condition::Test;
  const std::string name = fields.word("filter-operator").value_or("");
  Condition condition;
  if (name == "eq" || name == "noteq") {
    condition = {name == "eq" ? Test::between : Test::not_between, fields.required("value"),
                 fields.required("value")};
  } else if (name == "gte") {
    condition.least = fields.required("value");
  } else if (name == "lte" || name == "ste") {
    condition.most = fields.required("value");
  } else if (name == "between" || name == "notbetween") {
    condition = {name == "between" ? Test::between : Test::not_between,
                 fields.required("start-value"), fields.required("end-value")};
  } else if (name == "null" || name == "notnull") {
    condition.test = name == "null" ? Test::null : Test::not_null;
  } else {
    fields.fail(
        "\"filter-operator\" must be eq, noteq, gte, lte, between, notbetween, null or "
        "notnull, not '{}'",
        name);
  }
  fields.require_all_read();
  return condition;
}

Filter read_filter(SettingsObject& fields) {
  if (fields.word("filter-type").value_or("source") != "source") {
    fields.fail("\"filter-type\" must be source");
  }
  Filter filter = {.column = read_name(fields, "column-name", true)};
  for (SettingsObject& condition : fields.objects("filter-conditions")) {
    filter.conditions.push_back(read_condition(condition));
  }
  fields.require_all_read();
  if (filter.conditions.empty()) {
    fields.fail("\"filter-conditions\" is missing or empty");
  }
  return filter;
}

void read_selection(SettingsObject& fields, const std::string& text, MappingRules& rules) {
  const std::string action = fields.word("rule-action").value_or("");
  if (action != "include" && action != "exclude" && action != "explicit") {
    fields.fail("\"rule-action\" must be include, exclude or explicit, not '{}'", action);
  }
  SelectionRule rule = {.where = fields.where(), .text = text, .excludes = action == "exclude"};
  if (!read_locator(fields, rule.locator, true, false)) {
    if (!rule.excludes) {
      fields.fail("views hold no rows in a backup, so they cannot be selected");
    }
    rule.locator.table = "";
  }
  if (action == "explicit") {
    rule.locator = {literal_pattern(rule.locator.schema), literal_pattern(rule.locator.table)};
  }
  for (SettingsObject& filter : fields.objects("filters")) {
    rule.filters.push_back(read_filter(filter));
  }
  if (rule.excludes && !rule.filters.empty()) {
    fields.fail("only a rule that includes can have filters");
  }
  if (fields.text("load-order")) {
    rules.ignored.emplace_back("load-order");
  }
  rules.selections.push_back(std::move(rule));
}

ColumnType read_data_type(SettingsObject& rule) {
  std::optional<SettingsObject> fields = rule.object("data-type");
  if (!fields) {
    rule.fail("\"data-type\" is missing");
  }
  const std::string name = fields->word("type").value_or("");
  const std::optional<ColumnType> type =
      type_for_dms_name(name, fields->number("length").value_or(0),
                        fields->number("precision").value_or(0), fields->number("scale"));
  if (!type) {
    fields->fail("'{}' is no DMS type, or its length, precision or scale is impossible", name);
  }
  fields->require_all_read();
  return *type;
}

// False if the action changes no name.
bool read_name_action(SettingsObject& fields, const std::string& action, TransformationRule& rule) {
  if (action == "convert-lowercase" || action == "convert-uppercase") {
    rule.verb = action == "convert-lowercase" ? Verb::lowercase : Verb::uppercase;
    return true;
  }
  if (action == "rename") {
    rule.value = read_name(fields, "value", true);
    return true;
  }
  for (const std::string end : {"prefix", "suffix"}) {
    rule.verb = end == "prefix" ? Verb::replace_prefix : Verb::replace_suffix;
    if (action == "add-" + end || action == "replace-" + end) {
      rule.value = fields.required("value");
      rule.old_value = action == "add-" + end ? "" : fields.required("old-value");
      return true;
    }
    if (action == "remove-" + end) {
      rule.old_value = fields.required("value");
      return true;
    }
  }
  return false;
}

void read_column_action(SettingsObject& fields, const std::string& action,
                        TransformationRule& rule) {
  const std::map<std::string, Verb> verbs = {{"remove-column", Verb::remove_column},
                                             {"include-column", Verb::include_column},
                                             {"add-column", Verb::add_column},
                                             {"change-data-type", Verb::change_type},
                                             {"define-primary-key", Verb::define_key}};
  if (!verbs.contains(action)) {
    fields.fail("the action '{}' is not supported", action);
  }
  rule.verb = verbs.at(action);
  if (rule.object != (rule.verb == Verb::define_key ? RuleObject::table : RuleObject::column)) {
    fields.fail("{} does not apply to this \"rule-target\"", action);
  }
  if (rule.verb == Verb::add_column) {
    rule.value = read_name(fields, "value", true);
    rule.expression = fields.text("expression").value_or("NULL");
  }
  if (rule.verb == Verb::add_column || rule.verb == Verb::change_type) {
    rule.type = read_data_type(fields);
  }
  if (rule.verb == Verb::define_key) {
    std::optional<SettingsObject> key = fields.object("primary-key-def");
    rule.key = key ? key->texts("columns") : std::vector<std::string>();
    if (rule.key.empty()) {
      fields.fail("\"primary-key-def\" needs \"columns\"");
    }
  }
}

void read_transformation(SettingsObject& fields, const std::string& text, MappingRules& rules) {
  const std::map<std::string, RuleObject> objects = {
      {"schema", RuleObject::schema}, {"table", RuleObject::table}, {"column", RuleObject::column}};
  const std::string object = fields.word("rule-target").value_or("");
  const std::string action = fields.word("rule-action").value_or("");
  if (!objects.contains(object)) {
    fields.fail("\"rule-target\" must be schema, table or column, not '{}'", object);
  }
  TransformationRule rule = {.where = fields.where(), .text = text, .object = objects.at(object)};
  if (!read_name_action(fields, action, rule)) {
    read_column_action(fields, action, rule);
  }
  if (read_locator(fields, rule.locator, rule.object != RuleObject::schema,
                   rule.object == RuleObject::column && rule.verb != Verb::add_column)) {
    rules.transformations.push_back(std::move(rule));
  }
}

void read_table_settings(SettingsObject& fields, MappingRules& rules) {
  fields.object("object-locator");
  if (fields.object("parallel-load")) {
    rules.ignored.emplace_back("parallel-load");
  }
  if (std::optional<SettingsObject> lobs = fields.object("lob-settings")) {
    if (lobs->word("mode").value_or("limited") == "limited") {
      lobs->fail("a limit for one table is not supported; use --lob limit:SIZE for all");
    }
    rules.ignored.emplace_back("lob-settings");
  }
}

}  // namespace

bool matches_wildcard(std::string_view pattern, std::string_view name) {
  if (pattern == "%") {
    return true;
  }
  const std::u32string wanted = folded_characters(pattern);
  const std::u32string found = folded_characters(name);
  size_t at = 0;
  std::optional<std::pair<size_t, size_t>> after_run;  // where to try again from the last %
  for (size_t next = 0; next < found.size();) {
    if (at < wanted.size() && wanted[at] == '%') {
      after_run = {++at, next};
    } else if (const size_t used =
                   at < wanted.size() ? match_one(wanted.substr(at), found[next]) : 0) {
      at += used;
      ++next;
    } else if (after_run) {
      at = after_run->first;
      next = ++after_run->second;
    } else {
      return false;
    }
  }
  return wanted.find_first_not_of('%', at) == std::u32string::npos;
}

std::string literal_pattern(std::string_view name) {
  return absl::StrReplaceAll(std::string(name), {{"[", "[[]"}, {"%", "[%]"}, {"_", "[_]"}});
}

bool Locator::matches(const std::string& schema_name, const std::string& table_name) const {
  return matches_wildcard(schema, schema_name) && matches_wildcard(table, table_name);
}

MappingRules MappingRules::parse(std::string_view text) {
  MappingRules rules;
  if (text.empty()) {
    return rules;
  }
  const nlohmann::json json = parse_settings(text);
  rules.canonical = json.dump();
  SettingsObject file(json, "table mappings");
  std::vector<SettingsObject> items = file.objects("rules");
  file.require_all_read();
  for (SettingsObject& fields : items) {
    const std::string type = fields.word("rule-type").value_or("");
    const std::string meaning = fields.text_without({"rule-id", "rule-name"});
    if (type == "selection") {
      read_selection(fields, meaning, rules);
    } else if (type == "transformation") {
      read_transformation(fields, meaning, rules);
    } else if (type == "table-settings") {
      read_table_settings(fields, rules);
    } else if (type == "validation") {
      rules.ignored.emplace_back("validation rules");
      continue;
    } else {
      fields.fail("the \"rule-type\" '{}' is not supported", type);
    }
    fields.require_all_read();
  }
  if (std::ranges::all_of(rules.selections, &SelectionRule::excludes)) {
    file.fail("no selection rule includes a table");
  }
  return rules;
}

}  // namespace trnkit
