// Writes rows through a session, and narrows a statement that fails to the rows at fault.
#pragma once

#include <map>
#include <mutex>
#include <set>

#include "apply/sql/pending.hpp"
#include "apply/sql/session.hpp"

namespace trnkit {

// What the error policy has done so far. All sessions of a run share it.
class Rejections {
 public:
  static constexpr const char* kSuspended = "suspended";

  void restore(const Ledger& ledger, std::map<std::string, u64> counts);
  bool is_suspended(ObjectId table) const;
  void set_suspended(ObjectId table, bool suspended);

  // Counts one more, and gives the table's total.
  u64 count(const std::string& table);

 private:
  mutable std::mutex mutex_;
  std::set<ObjectId> suspended_;
  std::map<std::string, u64> counts_;
};

class SqlWriter {
 public:
  SqlWriter(SqlSession& session, const TargetOptions& options, Workers& workers,
            Rejections& rejections)
      : session_(session), options_(options), workers_(workers), rejections_(rejections) {}

  // `tables` are those of `pending`, in its order.
  using Tables = std::span<const SqlTable* const>;
  void write_netted(const Pending& pending, Tables tables, const std::vector<NetChanges>& netted);
  void write_in_order(const Pending& pending, Tables tables, size_t first, size_t end);

  void write_slice(const SqlTable& table, const LoadSlice& slice);

 private:
  // Some changes of one table, by their places.
  struct Rows {
    const Pending& pending;
    const SqlTable& table;
    std::span<const u32> places;

    Rows part(std::span<const u32> some) const { return {pending, table, some}; }
  };
  using OnRefusal = std::function<void(const Rows&, const RowRefused&)>;

  void write(const Rows& rows, Action action, size_t side);
  bool succeeds_at_once(const std::function<void()>& writes);
  void write_each(const Pending& pending, Tables tables, size_t first, size_t end);
  void write_carefully(const Rows& rows, Action action);
  void update_carefully(const Rows& rows);
  bool replace(const Rows& rows);
  void narrow(const Rows& rows, Action action, const OnRefusal& on_refusal);
  void handle(const Rows& row, Action action, const RowRefused& refusal);
  void reject(const Rows& row, Action action, const RowRefused& refusal, OnError policy);

  SqlSession& session_;
  const TargetOptions& options_;
  Workers& workers_;
  Rejections& rejections_;
};

}  // namespace trnkit
