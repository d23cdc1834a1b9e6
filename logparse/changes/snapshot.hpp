#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backupreader/sources.hpp"
#include "logparse/changes/change.hpp"
#include "logparse/changes/options.hpp"

namespace trnkit {

// A table's rows, in parts that can be read in any order and from any thread. The same input
// always gives the same parts. It must not outlive its Snapshot.
class TableScan {
 public:
  virtual ~TableScan() = default;

  virtual size_t parts() const = 0;

  // The rows of one part, as inserts of a single commit at the cut.
  virtual ChangeBatch read(size_t part) const = 0;
};

// The database with exactly the transactions that committed before `cut`.
class Snapshot {
 public:
  Snapshot(Chain chain, Lsn cut, DecodeOptions options, Services services);
  Snapshot(Snapshot&&) noexcept;
  Snapshot& operator=(Snapshot&&) noexcept;
  ~Snapshot();

  // A ChangeStream from here continues the snapshot with no gap or overlap.
  Lsn cut() const;

  // The selected tables, by name.
  const std::vector<const Table*>& tables() const;

  // Throws InputError if the table cannot be decoded.
  std::unique_ptr<TableScan> scan(const Table& table);

  // The name of the database user with this SID, or empty.
  std::string user_name(ByteView sid) const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace trnkit
