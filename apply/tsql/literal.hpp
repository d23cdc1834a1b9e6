// Names and values as T-SQL. Nothing written here holds a line break or "$(", so sqlcmd cannot take
// any of it for a command, a continued line or a variable.
#pragma once

#include <string>
#include <string_view>

#include "base/buffer.hpp"
#include "logparse/catalog/table.hpp"

namespace trnkit::tsql {

// In brackets. Throws InputError for a name that cannot be kept from sqlcmd.
std::string quote_name(std::string_view name);
std::string quote_name(std::string_view schema, std::string_view table);
std::string quote_name(const Table& table);

// An expression of type nvarchar for UTF-8 text.
std::string unicode_literal(std::string_view text);

// Text for a "--" comment or a message, with '?' for whatever could end or alter it.
std::string harmless(std::string_view text);

// An expression that stores exactly this value in a column of this type.
void append_literal(Buffer& out, const ColumnType& type, ByteView bytes);

enum class Match : u8 {
  collated,  // as the column's index compares
  exact,     // letter case and accents count too
  padded,    // and so do trailing spaces and zero bytes
};

// A condition that the column, whose name is quoted already, holds this value.
void append_equality(Buffer& out, std::string_view column, const ColumnType& type, ByteView bytes,
                     Match match);

// Whether `collated` can hold for values that `exact` tells apart.
bool has_collation(const ColumnType& type);

}  // namespace trnkit::tsql
