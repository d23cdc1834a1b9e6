// The expression of an added column. DMS's are in SQLite's syntax, so SQLite evaluates them.
#pragma once

#include <memory>
#include <mutex>

#include "logparse/changes/change.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace trnkit {

class Expression {
 public:
  // Throws UsageError for bad syntax, and for a function or $variable that we lack.
  Expression(const std::string& text, const Table& table);

  // Whether two evaluations for one row can differ.
  bool describes_event() const { return describes_event_; }

  // The result as text or bytes; nothing for NULL. Thread-safe.
  std::optional<std::string> evaluate(std::span<const Cell> cells, const Change& change,
                                      const Commit& commit) const;

 private:
  struct Closer {
    void operator()(sqlite3* database) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  // Gives SQLite's status.
  int bind(int at, const ColumnType& type, const Cell& cell) const;

  const Table& table_;
  std::unique_ptr<sqlite3, Closer> database_;
  std::unique_ptr<sqlite3_stmt, Closer> statement_;
  std::vector<size_t> inputs_;  // a column, or past the columns a variable
  bool describes_event_ = false;
  mutable int overruns_ = 0;  // of the step limit, in this evaluation
  mutable std::mutex mutex_;
};

}  // namespace trnkit
