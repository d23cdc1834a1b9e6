// The ways in which SQL Server and the tools around it write LSNs and transaction ids.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "lsn/lsn.hpp"

namespace trnkit {

std::string to_numeric(Lsn lsn);         // "43000000050400017", as in msdb
std::string to_binary(Lsn lsn);          // "0x0000002B000001F80011", as in CDC tables
std::string to_decimal_triple(Lsn lsn);  // "43:504:17", as DBCC prints it

// Reads these and the hex triple, bare or after "0x" or "lsn:", in brackets or quotes. A bare
// triple is hex if it has 8:8:4 digits, and otherwise decimal. Gives nothing for text of another
// shape, and throws UsageError if a part is out of range.
std::optional<Lsn> try_parse_lsn(std::string_view text);
Lsn parse_lsn(std::string_view text);

// Reads "0000:000004d2". Throws UsageError.
TransactionId parse_transaction_id(std::string_view text);

// Text as it was pasted, without a byte order mark, white space and SQL's quotes around it.
std::string_view unwrap_pasted(std::string_view text);

}  // namespace trnkit
