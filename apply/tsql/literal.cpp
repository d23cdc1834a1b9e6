#include "apply/tsql/literal.hpp"

#include <algorithm>
#include <span>
#include <vector>

#include <absl/strings/str_replace.h>

#include "base/control_characters.hpp"
#include "base/error.hpp"
#include "logparse/rows/value.hpp"

namespace trnkit::tsql {
namespace {

constexpr size_t kMostConcatArguments = 250;  // CONCAT takes 254
constexpr size_t kMostBoundedLength = 4000;   // it cuts there unless an argument is of a max type
constexpr size_t kMostPieces = 2000;          // text with more is written as bytes
constexpr std::string_view kExactCollation = " COLLATE Latin1_General_BIN2";

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char byte) { return static_cast<u8>(byte) < 0x80; });
}

// Quoted runs of text, and a function call for each control character.
std::vector<std::string> pieces_of(std::string_view text, std::string_view prefix) {
  std::vector<std::string> pieces;
  std::string run;
  const auto end_run = [&] {
    if (!run.empty()) {
      pieces.push_back(fmt::format("{}'{}'", prefix, std::exchange(run, {})));
    }
  };
  while (!text.empty()) {
    const size_t control = control_size(text);
    if (control != 0) {
      end_run();
      pieces.push_back(
          fmt::format("{}CHAR({})", control == 1 ? "" : "N", static_cast<u8>(text[control - 1])));
    } else {
      run.append(text[0] == '\'' ? 2 : 1, text[0]);
      if (text.starts_with("$(")) {
        end_run();
      }
    }
    text.remove_prefix(std::max<size_t>(control, 1));
  }
  end_run();
  // A function alone would not be Unicode, and no text at all needs its quotes.
  if (pieces.empty() || (pieces.size() == 1 && !pieces[0].ends_with('\''))) {
    pieces.push_back(fmt::format("{}''", prefix));
  }
  return pieces;
}

std::string concatenate(std::vector<std::string> pieces, bool is_long) {
  while (pieces.size() > 1) {
    std::vector<std::string> groups;
    for (size_t first = 0; first < pieces.size(); first += kMostConcatArguments) {
      const size_t end = std::min(first + kMostConcatArguments, pieces.size());
      std::string group = is_long || end - first == 1 ? "CAST(N'' AS nvarchar(max))" : "";
      for (size_t i = first; i < end; ++i) {
        group += (group.empty() ? "" : ", ") + pieces[i];
      }
      groups.push_back("CONCAT(" + group + ")");
    }
    pieces = std::move(groups);
  }
  return pieces.front();
}

void append_bytes(Buffer& out, ByteView bytes) {
  out.append("0x");
  append_hex(out, bytes);
}

void append_cast_bytes(Buffer& out, ByteView bytes, std::string_view type) {
  out.append("CAST(");
  append_bytes(out, bytes);
  out.append(fmt::format(" AS {})", type));
}

bool is_unicode(const ColumnType& type) {
  return type.id == SqlType::nchar || type.id == SqlType::nvarchar || type.id == SqlType::ntext;
}

// Whether the decoder had to stand in for something that is not a character: see value.hpp.
bool has_stand_ins(std::string_view text) { return text.contains("\xf4\x8f"); }

// Most text is printable ASCII with no quote or dollar sign, and needs only its quotes.
bool append_if_plain(Buffer& out, const ColumnType& type, ByteView bytes, bool unicode) {
  const size_t start = out.size();
  out.append(unicode ? "N'" : "'");
  const size_t opened = out.size();
  append_utf8(out, type, bytes);
  u8 special = 0;
  for (const u8 byte : out.view().from(opened)) {
    special |= static_cast<u8>(byte < ' ') | static_cast<u8>(byte > '~') |
               static_cast<u8>(byte == '\'') | static_cast<u8>(byte == '$');
  }
  out.push_back('\'');
  out.shrink_to(special == 0 ? out.size() : start);
  return special == 0;
}

// False if the text is better written as bytes. Without N, a key's index can be used.
bool append_characters(Buffer& out, const ColumnType& type, ByteView bytes, bool force_unicode) {
  if (append_if_plain(out, type, bytes, force_unicode || is_unicode(type))) {
    return true;
  }
  Buffer scratch;
  const std::string_view text = as_utf8(type, bytes, scratch);
  const bool narrow = !force_unicode && !is_unicode(type) && is_ascii(text);
  std::vector<std::string> pieces = pieces_of(text, narrow ? "" : "N");
  if (has_stand_ins(text) || pieces.size() > kMostPieces) {
    return false;
  }
  out.append(concatenate(std::move(pieces), text.size() > kMostBoundedLength));
  return true;
}

void append_character_literal(Buffer& out, const ColumnType& type, ByteView bytes) {
  if (append_characters(out, type, bytes, false)) {
    return;
  }
  if (is_unicode(type) || type.id == SqlType::text) {
    append_cast_bytes(out, bytes, is_unicode(type) ? "nvarchar(max)" : "varchar(max)");
  } else {
    append_bytes(out, bytes);
  }
}

// A real is widened first, as the server widens it when it compares. The exponent makes it a float.
void append_float(Buffer& out, ByteView bytes) {
  const std::string digits = fmt::format("{}", read_float(bytes));
  out.append(digits);
  out.append(digits.contains('e') ? "" : "e0");
}

void append_variant(Buffer& out, ByteView bytes) {
  const Variant variant = read_variant(bytes);
  out.append("CAST(CAST(");
  append_literal(out, variant.type, variant.bytes);
  out.append(fmt::format(" AS {}) AS sql_variant)", to_string(variant.type)));
}

// The type to which both sides are cast where a type has no "=", or null.
const char* comparable_type(const ColumnType& type) {
  switch (type.id) {
    case SqlType::text:
    case SqlType::ntext:
    case SqlType::xml:
    case SqlType::json:
    case SqlType::vector:
      return "nvarchar(max)";
    case SqlType::image:
    case SqlType::clr:
    case SqlType::geometry:
    case SqlType::geography:
      return "varbinary(max)";
    default:
      return nullptr;
  }
}

void append_character_equality(Buffer& out, std::string_view column, const ColumnType& type,
                               ByteView bytes) {
  const size_t start = out.size();
  const bool needs_cast = comparable_type(type) != nullptr;
  out.append(needs_cast ? "CAST(" : "");
  out.append(column);
  out.append(needs_cast ? " AS nvarchar(max)) = " : " = ");
  if (append_characters(out, type, bytes, true)) {
    return out.append(kExactCollation);
  }
  out.shrink_to(start);
  const std::string text =
      type.id == SqlType::text    ? fmt::format("CAST({} AS varchar(max))", column)
      : type.id == SqlType::ntext ? fmt::format("CAST({} AS nvarchar(max))", column)
                                  : std::string(column);
  out.append(fmt::format("CAST({} AS varbinary(max)) = ", text));
  append_bytes(out, bytes);
}

}  // namespace

std::string quote_name(std::string_view name) {
  if (harmless(name) != name) {
    throw InputError("the name '{}' has a control character or \"$(\", which sqlcmd would act on",
                     name);
  }
  return "[" + absl::StrReplaceAll(std::string(name), {{"]", "]]"}}) + "]";
}

std::string quote_name(std::string_view schema, std::string_view table) {
  return quote_name(schema) + "." + quote_name(table);
}

std::string quote_name(const Table& table) { return quote_name(table.schema, table.name); }

std::string unicode_literal(std::string_view text) {
  return concatenate(pieces_of(text, "N"), text.size() > kMostBoundedLength);
}

std::string harmless(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const size_t unsafe = text.starts_with("$(") ? 1 : control_size(text);
    safe += unsafe == 0 ? text[0] : '?';
    text.remove_prefix(std::max<size_t>(unsafe, 1));
  }
  return safe;
}

bool has_collation(const ColumnType& type) {
  return is_unicode(type) || type.id == SqlType::character || type.id == SqlType::varchar ||
         type.id == SqlType::text;
}

void append_literal(Buffer& out, const ColumnType& type, ByteView bytes) {
  switch (type.id) {
    case SqlType::bit:
    case SqlType::tinyint:
    case SqlType::smallint:
    case SqlType::integer:
    case SqlType::bigint:
    case SqlType::decimal:
    case SqlType::numeric:
    case SqlType::money:
    case SqlType::smallmoney:
      return append_text(out, type, bytes);
    case SqlType::real:
    case SqlType::double_precision:
      return append_float(out, bytes);
    // With the T, these spellings mean the same under every LANGUAGE and DATEFORMAT.
    case SqlType::date:
    case SqlType::time:
    case SqlType::smalldatetime:
    case SqlType::datetime:
    case SqlType::datetime2:
    case SqlType::datetimeoffset:
    case SqlType::uniqueidentifier:
    case SqlType::hierarchyid:
      out.push_back('\'');
      append_text(out, type, bytes);
      return out.push_back('\'');
    case SqlType::character:
    case SqlType::varchar:
    case SqlType::text:
    case SqlType::nchar:
    case SqlType::nvarchar:
    case SqlType::ntext:
      return append_character_literal(out, type, bytes);
    case SqlType::binary:
    case SqlType::varbinary:
    case SqlType::image:
    case SqlType::rowversion:
    case SqlType::clr:
    case SqlType::geometry:
    case SqlType::geography:
      return append_bytes(out, bytes);
    case SqlType::xml:  // style 1 keeps white space between elements
      return out.append(fmt::format("CONVERT(xml, {}, 1)", unicode_literal(to_text(type, bytes))));
    case SqlType::json:
    case SqlType::vector:
      return out.append(
          fmt::format("CAST({} AS {})", unicode_literal(to_text(type, bytes)), to_string(type)));
    case SqlType::sql_variant:
      return append_variant(out, bytes);
  }
  throw InputError("there is no T-SQL literal for the type {}", to_string(type));
}

void append_equality(Buffer& out, std::string_view column, const ColumnType& type, ByteView bytes,
                     Match match) {
  if (match != Match::collated && has_collation(type)) {
    append_character_equality(out, column, type, bytes);
  } else if (const char* comparable = comparable_type(type)) {
    const bool as_text = comparable == std::string_view("nvarchar(max)");
    out.append(fmt::format("CAST({} AS {}) = {}", column, comparable, as_text ? "CAST(" : ""));
    append_literal(out, type, bytes);
    out.append(as_text ? fmt::format(" AS {}){}", comparable, kExactCollation) : "");
  } else {
    out.append(column);
    out.append(" = ");
    append_literal(out, type, bytes);
  }
  const bool varies =
      type.id == SqlType::varchar || type.id == SqlType::nvarchar || type.id == SqlType::varbinary;
  if (match == Match::padded && varies) {
    out.append(fmt::format(" AND DATALENGTH({}) = {}", column, bytes.size()));
  }
}

}  // namespace trnkit::tsql
