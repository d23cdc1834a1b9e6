// What each committed transaction did.
#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "engine/source.hpp"

namespace trnkit {

// "insert", "update", "delete", "truncate" and "ddl", in the order of Op.
inline constexpr std::array<std::string_view, 5> kOpNames = {"insert", "update", "delete",
                                                             "truncate", "ddl"};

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
  std::string login_sid;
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

// "S-1-5-21-..." for a Windows account, and "0x..." for any other.
std::string sid_text(ByteView sid);

// Finds logins among the database's users, reading the catalog only when it has to.
class LoginNames {
 public:
  explicit LoginNames(Source& source) : source_(source) {}

  // The SID as text if no name is known.
  const std::string& name_of(const std::string& sid);

  // Whether one of `wanted` is its name or its SID, in any letter case.
  bool is_one_of(const std::string& sid, const std::vector<std::string>& wanted);

 private:
  Source& source_;
  std::optional<Snapshot> catalog_;
  bool catalog_tried_ = false;
  std::map<std::string, std::string> names_;
};

}  // namespace trnkit
