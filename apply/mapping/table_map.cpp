#include "apply/mapping/table_map.hpp"

#include <algorithm>
#include <set>

#include <absl/strings/match.h>
#include <unicode/locid.h>
#include <unicode/unistr.h>

#include "apply/columns.hpp"
#include "apply/row_key.hpp"
#include "apply/row_text.hpp"
#include "base/error.hpp"
#include "logparse/rows/neutral_type.hpp"

namespace trnkit {
namespace {

using RuleVerb = TransformationRule::Verb;
using RuleTarget = TransformationRule::Object;

constexpr i32 kFirstAddedColumnId = 1 << 20;

std::string transformed(const TransformationRule& rule, std::string name) {
  const size_t old_size = rule.old_value.size();
  std::string converted;
  switch (rule.verb) {
    case RuleVerb::rename:
      return rule.value;
    case RuleVerb::replace_prefix:
      return absl::StartsWithIgnoreCase(name, rule.old_value) ? rule.value + name.substr(old_size)
                                                              : name;
    case RuleVerb::replace_suffix:
      return absl::EndsWithIgnoreCase(name, rule.old_value)
                 ? name.substr(0, name.size() - old_size) + rule.value
                 : name;
    case RuleVerb::lowercase:
      return icu::UnicodeString::fromUTF8(name)
          .toLower(icu::Locale::getRoot())
          .toUTF8String(converted);
    case RuleVerb::uppercase:
      return icu::UnicodeString::fromUTF8(name)
          .toUpper(icu::Locale::getRoot())
          .toUTF8String(converted);
    default:
      return name;
  }
}

bool applies_to(const TransformationRule& rule, const Column& column) {
  const std::string& type = rule.locator.data_type;
  return rule.object == RuleTarget::column && rule.verb != RuleVerb::add_column &&
         matches_wildcard(rule.locator.column, column.name) &&
         (type.empty() ||
          absl::EqualsIgnoreCase(type, std::string(neutral_type(column.type).dms_name)));
}

// Rules match the source's names, and apply in the order of the file.
struct Renamer {
  const MappingRules& rules;
  const MappingOptions& options;
  std::string schema;
  std::string table;

  std::string of(RuleTarget object, const std::string& source_name) const {
    std::string name = source_name;
    if (object == RuleTarget::schema && !options.target_schema.empty()) {
      name = options.target_schema;
    }
    for (const TransformationRule& rule : rules.transformations) {
      if (rule.object == object && rule.locator.matches(schema, table) &&
          (object != RuleTarget::column || matches_wildcard(rule.locator.column, source_name))) {
        name = transformed(rule, name);
      }
    }
    return name;
  }

  void rename_columns(std::vector<std::string>& names) const {
    for (std::string& name : names) {
      name = of(RuleTarget::column, name);
    }
  }
};

void require_distinct_columns(const Table& source, const Table& mapped) {
  std::set<std::string> names;
  for (const Column& column : mapped.columns) {
    if (!names.insert(column.name).second) {
      throw UsageError("the table mappings give {} two columns named {}", source.qualified_name(),
                       column.name);
    }
    if (describes_event(column) && row_key(mapped).empty()) {
      throw UsageError("{} has no key, so its column {} cannot depend on events or the clock",
                       source.qualified_name(), column.name);
    }
  }
}

}  // namespace

TableMap::TableMap(const MappingRules& rules, const MappingOptions& options, Table source)
    : source_(std::move(source)), mapped_(source_) {
  const Renamer names = {rules, options, source_.schema, source_.name};
  mapped_.schema = names.of(RuleTarget::schema, source_.schema);
  mapped_.name = names.of(RuleTarget::table, source_.name);
  for (ForeignKey& key : mapped_.foreign_keys) {
    const Renamer theirs = {rules, options, key.referenced_schema, key.referenced_table};
    key.referenced_schema = theirs.of(RuleTarget::schema, theirs.schema);
    key.referenced_table = theirs.of(RuleTarget::table, theirs.table);
    names.rename_columns(key.columns);
  }
  for (const SelectionRule& rule : rules.selections) {
    if (!rule.filters.empty() && rule.locator.matches(source_.schema, source_.name)) {
      read_filters(rule);
    }
  }
  Rules own;
  for (const TransformationRule& rule : rules.transformations) {
    if (rule.locator.matches(source_.schema, source_.name)) {
      own.push_back(&rule);
    }
  }
  mapped_.columns.clear();
  for (size_t place = 0; place < source_.columns.size(); ++place) {
    map_column(own, options, place);
  }
  for (const TransformationRule* rule : own) {
    if (rule->verb == RuleVerb::add_column) {
      add_column(*rule);
    }
  }
  map_keys(own);
  require_distinct_columns(source_, mapped_);

  const auto same_values = [](const Column& a, const Column& b) {
    return a.id == b.id && a.type == b.type && a.nullable == b.nullable;
  };
  if (!std::ranges::equal(source_.columns, mapped_.columns, same_values)) {
    std::vector<StoredColumn> stored;
    for (const Column& column : mapped_.columns) {
      const i16 number = static_cast<i16>(stored.size() + 1);
      stored.push_back({column.type, static_cast<i16>(-number), static_cast<u16>(number)});
    }
    layout_ = std::make_unique<RowLayout>(stored, stored.size(), false);
  }
}

size_t TableMap::column_named(const std::string& name, const std::string& where) const {
  auto found = std::ranges::find(source_.columns, name, &Column::name);
  if (found == source_.columns.end()) {
    found = std::ranges::find_if(source_.columns, [&](const Column& column) {
      return matches_wildcard(literal_pattern(name), column.name);
    });
  }
  if (found == source_.columns.end()) {
    throw UsageError("{}: {} has no column {}", where, source_.qualified_name(), name);
  }
  return found - source_.columns.begin();
}

void TableMap::read_filters(const SelectionRule& rule) {
  row_rules_ += rule.text;
  std::vector<ColumnFilter>& filters = alternatives_.emplace_back();
  for (const Filter& filter : rule.filters) {
    filters.push_back({column_named(filter.column, rule.where)});
    const Column& column = source_.columns[filters.back().column];
    if (is_large(column.type)) {
      throw UsageError("{}: the large column {} cannot be filtered", rule.where, column.name);
    }
    const auto parse = [&](const std::optional<std::string>& text) {
      std::optional<Comparable> value = text ? parse_comparable(column.type, *text) : std::nullopt;
      if (text && !value) {
        throw UsageError(
            "{}: '{}' is no value of the {} column {}; write numbers like 1234.5 and times like "
            "2026-03-14 09:30:00",
            rule.where, *text, to_string(column.type), column.name);
      }
      return value;
    };
    for (const Condition& condition : filter.conditions) {
      filters.back().conditions.push_back(
          {condition.test, parse(condition.least), parse(condition.most)});
    }
  }
}

void TableMap::map_column(const Rules& rules, const MappingOptions& options, size_t place) {
  const Column& original = source_.columns[place];
  Column column = original;
  bool removed = options.without_large_columns && is_large(column.type);
  bool included =
      !std::ranges::contains(rules, RuleVerb::include_column, &TransformationRule::verb);
  for (const TransformationRule* rule : rules) {
    if (applies_to(*rule, original)) {
      removed |= rule->verb == RuleVerb::remove_column;
      included |= rule->verb == RuleVerb::include_column;
      column.type = rule->verb == RuleVerb::change_type ? rule->type : column.type;
      column.name = transformed(*rule, column.name);
    }
  }
  if (removed || !included) {
    return;
  }
  origins_.push_back({place});
  mapped_.columns.push_back(column);
  if (column.type != original.type && column.stored_default) {
    Buffer converted;
    convert(converted, origins_.size() - 1, *original.stored_default);
    mapped_.columns.back().stored_default = converted.chars();
  }
}

void TableMap::add_column(const TransformationRule& rule) {
  try {
    origins_.push_back({.expression = std::make_unique<Expression>(rule.expression, source_)});
  } catch (Error& error) {
    error.add_context(rule.where);
    throw;
  }
  const i32 id =
      kFirstAddedColumnId + static_cast<i32>(std::ranges::count_if(
                                origins_, [](const Origin& o) { return !!o.expression; }));
  mapped_.columns.push_back({.name = rule.value,
                             .id = origins_.back().expression->describes_event() ? -id : id,
                             .type = rule.type});
  row_rules_ += rule.text;
}

std::optional<size_t> TableMap::place_of(size_t source_column) const {
  const auto found = std::ranges::find_if(origins_, [&](const Origin& origin) {
    return !origin.expression && origin.column == source_column;
  });
  return found == origins_.end() ? std::nullopt : std::optional<size_t>(found - origins_.begin());
}

// A key or index that loses a column is gone.
void TableMap::map_keys(const Rules& rules) {
  std::vector<size_t> key = source_.key;
  for (const TransformationRule* rule : rules) {
    if (rule->verb == RuleVerb::define_key) {
      key.clear();
      for (const std::string& name : rule->key) {
        key.push_back(column_named(name, rule->where));
      }
    }
  }
  const auto is_kept = [&](size_t column) { return place_of(column).has_value(); };
  mapped_.key.clear();
  if (std::ranges::all_of(key, is_kept)) {
    for (const size_t column : key) {
      mapped_.key.push_back(*place_of(column));
      mapped_.columns[mapped_.key.back()].nullable = false;
    }
  }
  mapped_.indexes.clear();
  for (Index index : source_.indexes) {
    if (std::ranges::all_of(index.parts, is_kept, &Index::Part::column)) {
      index.primary &= key == source_.key;
      for (Index::Part& part : index.parts) {
        part.column = *place_of(part.column);
      }
      mapped_.indexes.push_back(std::move(index));
    }
  }
}

bool TableMap::Bounds::hold_for(const std::optional<Comparable>& value) const {
  if (!value || test == Condition::Test::null || test == Condition::Test::not_null) {
    return test == (value ? Condition::Test::not_null : Condition::Test::null);
  }
  const bool between = (!least || *value >= *least) && (!most || *value <= *most);
  return between == (test == Condition::Test::between);
}

bool TableMap::passes(std::span<const Cell> cells) const {
  const auto passes_filter = [&](const ColumnFilter& filter) {
    const Column& column = source_.columns[filter.column];
    const Cell& cell = cells[filter.column];
    std::optional<Comparable> value;
    if (cell.state == CellState::value) {
      value = comparable_value(column.type, cell.bytes);
    } else if (cell.state != CellState::null) {
      throw InputError("{} is filtered by {}, which the input does not give",
                       source_.qualified_name(), column.name);
    }
    return std::ranges::any_of(filter.conditions,
                               [&](const Bounds& bounds) { return bounds.hold_for(value); });
  };
  return alternatives_.empty() || std::ranges::any_of(alternatives_, [&](const auto& filters) {
           return std::ranges::all_of(filters, passes_filter);
         });
}

void TableMap::append_converted(Buffer& out, size_t place, std::string_view text) const {
  const Column& column = mapped_.columns[place];
  if (!append_plain(out, column.type, text)) {
    throw Error("column {}: the table mappings make it {}, which cannot hold '{}'", column.name,
                to_string(column.type), first_characters(text, kLongestShown));
  }
}

void TableMap::convert(Buffer& out, size_t place, ByteView bytes) const {
  const ColumnType& from = source_.columns[origins_[place].column].type;
  const Neutral kind = neutral_type(from).kind;
  if (kind == Neutral::binary && mapped_.columns[place].type.id == SqlType::varbinary) {
    return append_converted(out, place, bytes.chars());
  }
  append_converted(out, place, plain_text(from, bytes));
}

void TableMap::attach(Buffer& out, std::span<const Cell> cells, const Change& change,
                      const Commit& commit) const {
  try {
    for (size_t place = 0; place < origins_.size(); ++place) {
      const Origin& origin = origins_[place];
      const Column& column = mapped_.columns[place];
      const Cell& cell = cells[origin.column];
      const size_t opened = open_attachment(out, place);
      CellState state = cell.state;
      if (origin.expression) {
        const std::optional<std::string> text = origin.expression->evaluate(cells, change, commit);
        state = text ? CellState::value : CellState::null;
        if (text) {
          append_converted(out, place, *text);
        }
      } else if (state == CellState::null && !column.nullable) {
        throw Error("column {}: the table mappings make it a key, but it is NULL", column.name);
      } else if (state == CellState::value || state == CellState::cut) {
        column.type == source_.columns[origin.column].type ? out.append(cell.bytes)
                                                           : convert(out, place, cell.bytes);
      }
      close_attachment(out, opened, state);
    }
  } catch (Error& error) {
    error.add_context(fmt::format("{}, the row with {}", source_.qualified_name(),
                                  describe_row(source_, row_key(source_), cells)));
    throw;
  }
}

bool TableMap::continues(const TableMap& earlier) const {
  const auto has = [](const Table& table, const Column& column) {
    return std::ranges::contains(table.columns, column.id, &Column::id);
  };
  const auto same_type = [](const Column& a, const Column& b) { return a.type == b.type; };
  const bool retyped = source_.columns.size() == earlier.source_.columns.size() &&
                       !std::ranges::equal(source_.columns, earlier.source_.columns, same_type);
  return row_rules_ == earlier.row_rules_ && (!retyped || (!layout_ && row_rules_.empty())) &&
         std::ranges::none_of(mapped_.columns, [&](const Column& column) {
           return has(earlier.source_, column) && !has(earlier.mapped_, column);
         });
}

}  // namespace trnkit
