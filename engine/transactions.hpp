// What each committed transaction did.
#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "engine/logins.hpp"
#include "engine/source.hpp"

namespace trnkit {

// "insert", "update", "delete", "truncate" and "ddl", in the order of Op.
inline constexpr std::array<std::string_view, 5> kOpNames = {"insert", "update", "delete",
                                                             "truncate", "ddl"};

// As the name of a table, it also takes in the tables that are left out by default.
inline constexpr const char* kEveryTable = "*.*";

// How many changes of each kind.
struct OpCounts {
  std::array<u64, kOpNames.size()> counts{};

  u64& operator[](Op op) { return counts[static_cast<size_t>(op)]; }
  u64 operator[](Op op) const { return counts[static_cast<size_t>(op)]; }
  u64 rows() const { return (*this)[Op::insert] + (*this)[Op::update] + (*this)[Op::remove]; }
};

struct TableCounts {
  std::string schema;
  std::string table;
  OpCounts changes;
};

struct TransactionSummary {
  Commit commit;
  std::optional<LogTime> begin_time;  // unknown, like the next four, if it began before the log
  std::string name;
  std::string login_sid;  // LoginNames has its name
  u32 session = 0;
  bool is_system = false;  // a page split or the like
  std::string mark;
  u64 log_bytes = 0;

  // Where a base reaches, these count what `changes` prints. Elsewhere they are estimated from the
  // log records, and there are no tables.
  OpCounts changes;
  std::vector<TableCounts> tables;
  bool estimated = true;

  std::optional<double> seconds() const;
};

// Reads the transactions that commit in a range, in commit order, from the log alone.
void scan_transactions(Source& source, CommitRange range,
                       const std::function<void(TransactionSummary&)>& visit);

// The same with exact counts where the input has a base. Given `tables`, it needs one, and counts
// only those. If rows cannot be decoded, the rest is listed with estimates before that is thrown.
void list_transactions(Source& source, CommitRange range, const std::vector<std::string>& tables,
                       const std::function<void(TransactionSummary&)>& visit);

}  // namespace trnkit
