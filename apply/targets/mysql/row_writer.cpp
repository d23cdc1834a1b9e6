#include "apply/targets/mysql/row_writer.hpp"

#include <algorithm>

#include <absl/cleanup/cleanup.h>

#include "apply/targets/mysql/types.hpp"

namespace trnkit {

// SQL that is head, a piece for each row with separators between, and tail. In a piece, NUL and
// then two bytes stand for that field of the tuple; no name can hold NUL.
struct MysqlPattern {
  std::string head;
  std::string piece;
  std::string separator;
  std::string tail;
  size_t most_rows = ~size_t{0};
  bool is_upsert = false;

  static std::string field(size_t index) {
    return {'\0', static_cast<char>(index & 0xff), static_cast<char>(index >> 8)};
  }
};

namespace {

constexpr size_t kStatementBytes = 512 << 10;
constexpr size_t kQueueBytes = 64 << 10;

// Numbers go unquoted: a quoted one would be compared as a double.
enum class Spelling : u8 { number, text, binary };

Spelling spelling_of(const SqlColumn& column) {
  if (is_mysql_binary(column)) {
    return Spelling::binary;
  }
  const std::string& type = column.found_type.empty() ? column.type : column.found_type;
  const bool holds_numbers = type.contains("int") || type.starts_with("decimal") ||
                             type.starts_with("float") || type.starts_with("double");
  return holds_numbers && column.holds_number() ? Spelling::number : Spelling::text;
}

void append_literal(Buffer& out, Spelling spelling, const SqlField& field) {
  if (!field) {
    out.append("NULL");
  } else if (spelling == Spelling::number) {
    out.append(*field);
  } else {
    out.append(spelling == Spelling::binary ? "_binary" : "");
    append_mysql_string(out, *field);
  }
}

void append_piece(Buffer& out, std::string_view piece, std::span<const Spelling> spellings,
                  Tuple fields) {
  for (size_t at = 0; at < piece.size(); ++at) {
    if (piece[at] != '\0') {
      out.push_back(piece[at]);
      continue;
    }
    const size_t field = ByteView(piece).get<u16>(at + 1);
    append_literal(out, spellings[field], fields[field]);
    at += sizeof(u16);
  }
}

MysqlPattern insert_pattern(const Dialect& dialect, const SqlTable& table) {
  std::string values;
  for (const size_t i : table.all) {
    values += (i == 0 ? "(" : ",") + MysqlPattern::field(i);
  }
  return {.head = fmt::format("INSERT INTO {} ({}) VALUES ", dialect.quoted(table.name),
                              dialect.list(table, table.all)),
          .piece = values + ")",
          .separator = ","};
}

MysqlPattern pattern_for(const Dialect& dialect, const SqlTable& table, Action action) {
  const std::string name = dialect.quoted(table.name);
  if (action == Action::insert) {
    return insert_pattern(dialect, table);
  }
  if (action == Action::remove && table.key.size() == 1) {
    // With a longer list, both servers' optimisers give up on the index.
    constexpr size_t kLongestList = 999;
    return {fmt::format("DELETE FROM {} WHERE {} IN (", name, dialect.list(table, table.key)),
            MysqlPattern::field(0), ",", ")", kLongestList};
  }
  if (action == Action::update || !table.key.empty()) {
    return {.piece = row_statement(dialect, table, action, MysqlPattern::field), .separator = ";"};
  }
  std::string match;
  for (const size_t i : table.all) {
    const SqlColumn& column = table.columns[i];
    const std::string value = column.form == Form::mysql_shape ? "CAST(@ AS binary)"
                              : column.drops_spaces            ? "rtrim(@)"
                                                               : "@";
    const std::string stored = dialect.list(table, {&i, 1}, value);
    const std::string field = MysqlPattern::field(i);
    match += fmt::format("{}{} <=> {}", i == 0 ? "" : " AND ", stored, field);
    // The column's own collation may ignore case or trailing spaces.
    if (column.form == Form::string) {
      match += fmt::format(" AND CAST(CONVERT({} USING utf8mb4) AS binary) <=> CAST({} AS binary)",
                           stored, field);
    }
  }
  return {.piece = fmt::format("DELETE FROM {} WHERE {} LIMIT 1", name, match), .separator = ";"};
}

MysqlPattern upsert_pattern(const Dialect& dialect, const SqlTable& table, bool mariadb) {
  MysqlPattern upsert = insert_pattern(dialect, table);
  upsert.tail = fmt::format(
      "{} ON DUPLICATE KEY UPDATE {}", mariadb ? "" : " AS trnkit_new",
      dialect.list(table, updated_columns(table), mariadb ? "@ = VALUES(@)" : "@ = trnkit_new.@"));
  upsert.is_upsert = true;
  return upsert;
}

}  // namespace

void append_mysql_string(Buffer& out, ByteView text) {
  char* at = out.room(2 * text.size() + 2);
  *at++ = '\'';
  for (const u8 byte : text) {
    if (byte == '\'' || byte == '\\' || byte == 0) [[unlikely]] {
      *at++ = '\\';
    }
    *at++ = byte == 0 ? '0' : static_cast<char>(byte);
  }
  *at++ = '\'';
  out.advance_to(at);
}

u64 MysqlRowWriter::write(const SqlTable& table, Action action, size_t rows,
                          const ChunkSource& tuples) {
  constexpr size_t kFewestToUpsert = 8;
  if (action == Action::update && rows >= kFewestToUpsert && table.unique_only_by_key) {
    return run(table, action, upsert_pattern(dialect_, table, mariadb_), tuples);
  }
  return run(table, action, pattern_for(dialect_, table, action), tuples);
}

void MysqlRowWriter::write_ahead(const std::function<void()>& writes) {
  const absl::Cleanup forget = [this] {
    writes_ahead_ = false;
    queue_.clear();
    claimed_ = 0;
  };
  writes_ahead_ = true;
  writes();
  check_claims();
}

u64 MysqlRowWriter::run(const SqlTable& table, Action action, const MysqlPattern& pattern,
                        const ChunkSource& tuples) {
  std::vector<Spelling> spellings;
  for (const size_t i : table.columns_for(action)) {
    spellings.push_back(spelling_of(table.columns[i]));
  }
  u64 found = 0;
  Buffer sql;
  Buffer row;
  size_t listed = 0;
  const auto send = [&] {
    if (!sql.empty()) {
      sql.append(pattern.tail);
      found += submit(sql.chars(), listed, pattern.is_upsert);
      sql.clear();
      listed = 0;
    }
  };
  const size_t room = dialect_.longest_statement - pattern.head.size() - pattern.tail.size();
  for_each_tuple(tuples, [&](Tuple fields) {
    row.clear();
    append_piece(row, pattern.piece, spellings, fields);
    if (row.size() > room) {
      throw RowRefused(RowRefused::Cause::too_long,
                       fmt::format("the row takes {} bytes; raise the server's "
                                   "max_allowed_packet, or use --lob limit:SIZE",
                                   row.size()));
    }
    if (sql.size() + row.size() > std::min(room, kStatementBytes) || listed == pattern.most_rows) {
      send();
    }
    sql.append(sql.empty() ? pattern.head : pattern.separator);
    sql.append(row.view());
    ++listed;
  });
  send();
  return found;
}

// Gives how many of their rows the statements found.
u64 MysqlRowWriter::submit(std::string_view sql, size_t rows, bool is_upsert) {
  const size_t room = std::min(kQueueBytes, dialect_.longest_statement);
  if (is_upsert || queue_.size() + sql.size() >= room) {
    check_claims();
  }
  if (writes_ahead_ && !is_upsert && sql.size() < room) {
    queue_.append(queue_.empty() ? "" : ";").append(sql);
    claimed_ += rows;
    return rows;
  }
  // An upsert counts 2 for a row that it changes, but 1 both for a new and an equal one.
  const u64 affected = connection_.modify(sql).rows;
  return is_upsert ? connection_.duplicates().value_or(affected / 2) : affected;
}

void MysqlRowWriter::check_claims() {
  if (!queue_.empty()) {
    const u64 claimed = std::exchange(claimed_, 0);
    connection_.modify(std::exchange(queue_, {})).require(claimed);
  }
}

}  // namespace trnkit
