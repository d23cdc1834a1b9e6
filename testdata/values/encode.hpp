// From the spelling of a value to its bytes: the way back of the reader's decoders, which it shares
// no code with. A value that its type cannot hold is an Error.
#pragma once

#include <string_view>

#include "logparse/rows/neutral_type.hpp"
#include "testdata/definitions.hpp"
#include "testdata/values/bytes.hpp"

namespace trnkit::testdata {

// Reads "decimal(9,2)", "nvarchar(max)" or "char(3) collate 53269".
ColumnType parse_type(std::string_view text, u32 collation = kLatin1Collation);
std::vector<std::string> type_names();

bool is_narrow_text(const ColumnType& type);
bool is_wide_text(const ColumnType& type);
bool is_decimal(const ColumnType& type);
bool has_text_pointer(const ColumnType& type);  // text, ntext and image
u8 storage_type(const ColumnType& type);        // the catalog's xtype

Bytes encode_plain(const ColumnType& type, std::string_view text);
Bytes encode_utf16(std::string_view utf8);
Bytes encode_code_page(std::string_view utf8, u32 collation);
Bytes encode_xml(std::string_view text);
Bytes encode_hierarchyid(std::string_view text);
Bytes encode_spatial(std::string_view ewkt, bool latitude_first);

// What row compression makes of a plain value. Zero and empty values have no bytes.
Bytes compress_value(const ColumnType& type, std::string_view plain);

// Appends bytes that sort as the plain value does, with text in binary order.
void append_sort_key(Bytes& key, const ColumnType& type, std::string_view plain);

// Adds what the server would: blanks, zero bytes, and zeros after the decimal point.
void pad_value(const ColumnType& type, Datum& value);

void append_json_string(std::string& out, std::string_view text);
void append_json_value(std::string& out, const ColumnType& type, const Datum& value);

}  // namespace trnkit::testdata
