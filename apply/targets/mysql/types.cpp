#include "apply/targets/mysql/types.hpp"

#include <algorithm>

namespace trnkit {
namespace {

constexpr size_t kWidestIndex = 3072;
constexpr size_t kWidestRow = 65000;
constexpr size_t kWidestInPage = 7800;  // InnoDB moves only values of over 255 bytes off the page
constexpr size_t kMostIndexParts = 16;
constexpr size_t kMostIndexes = 63;
constexpr size_t kOtherWidth = 20;  // no less than any number, time or pointer takes

bool is_unbounded(const SqlColumn& column) { return column.type.starts_with("long"); }

size_t unit_of(const SqlColumn& column) { return column.form == Form::bytes ? 1 : 4; }

// The most bytes of a varchar, char or varbinary; 0 for other types.
size_t string_width(const SqlColumn& column) {
  const bool is_string = column.type.starts_with("var") || column.type.starts_with("char");
  return is_string ? type_arguments(column.type).first * unit_of(column) : 0;
}

bool is_indexed(const SqlTable& table, size_t column) {
  return std::ranges::any_of(table.indexes, [&](const SqlIndex& index) {
    return std::ranges::contains(index.parts, column, &SqlIndex::Part::column);
  });
}

// Turns the widest strings into LOBs until the row fits. `width` gives a column's share.
template <class Width>
void fit_row(SqlTable& table, size_t limit, Width width) {
  size_t total = 0;
  std::vector<size_t> candidates;
  for (const size_t i : table.all) {
    total += width(table.columns[i]);
    if (string_width(table.columns[i]) != 0 && width(table.columns[i]) > kOtherWidth + 2) {
      candidates.push_back(i);
    }
  }
  std::ranges::stable_sort(candidates, {}, [&](size_t i) {
    return std::pair(is_indexed(table, i), ~width(table.columns[i]));
  });
  for (size_t i = 0; i < candidates.size() && total > limit; ++i) {
    SqlColumn& column = table.columns[candidates[i]];
    total -= width(column);
    column.type = column.form == Form::bytes ? "longblob" : "longtext";
    total += width(column);
  }
}

// An index that is too wide covers only the starts of its strings.
void fit_index(SqlTable& table, SqlIndex& index) {
  size_t width = 0;
  for (const SqlIndex::Part& part : index.parts) {
    const SqlColumn& column = table.columns[part.column];
    width += is_unbounded(column) ? kWidestIndex + 1 : std::max(string_width(column), size_t{17});
  }
  if (width <= kWidestIndex && index.parts.size() <= kMostIndexParts) {
    return;
  }
  index.parts.resize(std::min(index.parts.size(), kMostIndexParts));
  const size_t share = std::min(kWidestIndex / index.parts.size(), size_t{1024});
  for (SqlIndex::Part& part : index.parts) {
    const SqlColumn& column = table.columns[part.column];
    if (is_unbounded(column) || string_width(column) > share) {
      part.prefix = share / unit_of(column);
    }
  }
  table.give_up_uniqueness(index);
}

}  // namespace

MappedType mysql_type(const NeutralType& type) {
  const int digits = std::min<int>(type.scale, 6);
  const std::string fraction = digits == 0 ? "" : fmt::format("({})", digits);
  switch (type.kind) {
    case Neutral::boolean:
      return {"tinyint(1)"};
    case Neutral::uint8:
      return {"tinyint unsigned"};
    case Neutral::int16:
      return {"smallint"};
    case Neutral::int32:
      return {"int"};
    case Neutral::int64:
      return {"bigint"};
    case Neutral::decimal:
      return {type.scale > 30 ? "varchar(41)"
                              : fmt::format("decimal({},{})", type.precision, type.scale)};
    case Neutral::float32:
      return {"float", Form::float_text};
    case Neutral::float64:
      return {"double", Form::float_text};
    case Neutral::date:
      return {"date", Form::micro_time};
    case Neutral::time:
      return {"time" + fraction, Form::micro_time};
    case Neutral::timestamp:
    case Neutral::timestamp_offset:
      return {"datetime" + fraction, Form::micro_time};
    case Neutral::string:
      return {type.length == 0 ? "longtext" : fmt::format("varchar({})", type.length),
              Form::string};
    case Neutral::binary:
    case Neutral::opaque:
      return {type.length == 0 ? "longblob" : fmt::format("varbinary({})", type.length),
              Form::bytes};
    case Neutral::uuid:
      return {"char(36)"};
    case Neutral::hierarchy:
      return {"longtext"};
    case Neutral::geometry:
    case Neutral::geography:
      return {"geometry", Form::mysql_shape};
    default:
      return {"longtext", Form::string};
  }
}

void fit_to_mysql(SqlTable& table) {
  fit_row(table, kWidestRow,
          [](const SqlColumn& column) { return std::max(string_width(column), kOtherWidth) + 2; });
  fit_row(table, kWidestInPage, [](const SqlColumn& column) {
    return (string_width(column) > 255
                ? 0
                : std::max(string_width(column), kOtherWidth) - kOtherWidth) +
           kOtherWidth + 2;
  });
  while (table.indexes.size() > kMostIndexes) {
    table.omissions.push_back(fmt::format("index {} is one too many", table.indexes.back().name));
    table.indexes.pop_back();
  }
  for (SqlIndex& index : table.indexes) {
    fit_index(table, index);
  }
  const bool has_key = !table.indexes.empty() && table.indexes[0].primary;
  for (const size_t i : table.all) {
    SqlColumn& column = table.columns[i];
    if (column.identity && (!has_key || table.indexes[0].parts[0].column != i)) {
      column.identity = false;
      table.omissions.push_back(fmt::format(
          "column {} is not AUTO_INCREMENT, since the primary key does not start with it",
          column.name));
    }
  }
}

// Strict mode refuses most of what does not fit, but without a word it rounds fractions, reads
// text as a number or a date, and drops the spaces at the end of a char.
void adapt_to_mysql(SqlColumn& column, const FoundColumn& found) {
  if (found.type == column.type) {
    return;
  }
  const std::string base = found.type.substr(0, found.type.find_first_of("( "));
  const auto [first, second] = type_arguments(found.type);
  const bool is_text = base.ends_with("text") || base.ends_with("char");
  const bool is_bytes = base.ends_with("blob") || base.ends_with("binary");
  bool fits = true;
  column.found_type = found.type;
  if (is_text || is_bytes) {
    column.most_length = first;
    column.form = column.form == Form::mysql_shape ? Form::text : column.form;
    const NeutralType source = neutral_type(column.source_type);
    column.drops_spaces = base == "char" && !source.padded;
    fits = base != "binary" || (source.padded && source.length == first);
    fits &= is_bytes || column.form != Form::bytes;
  } else if (column.form == Form::micro_time) {
    column.fraction_digits = first;
    fits = column.type.starts_with("datetime") ? base == "datetime" || base == "timestamp"
                                               : column.type.starts_with(base);
  } else if (column.form == Form::float_text) {
    fits = base == "double" && first == 0;
  } else if (column.holds_number()) {
    column.fraction_digits = base == "decimal" ? second : 0;
    fits = base == "decimal" || base.ends_with("int");
  } else {
    fits = column.form == Form::mysql_shape ||
           (column.form != Form::bytes && (base == "uuid" || base == "json" || base == "enum"));
  }
  if (!fits) {
    throw Error("column {} is {}, where MySQL would change its values; make it {}", column.name,
                found.type, column.type);
  }
}

}  // namespace trnkit
