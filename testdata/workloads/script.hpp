// A workload makes the changes. Backups, checkpoints and the clock are not its matter.
#pragma once

#include "testdata/values/encode.hpp"
#include "testdata/workloads.hpp"

namespace trnkit::testdata {

class Script {
 public:
  virtual ~Script() = default;

  // Creates the tables and commits the base's rows.
  virtual void set_up(u64 rows) = 0;

  struct Progress {
    u64 changes = 0;
    u64 transactions = 0;  // that ended
  };

  // Does a little. `wanted` more changes should be counted in the end; before the base is
  // complete, `share` is negative, and after that it is how much of the work is done.
  virtual Progress step(u64 wanted, double share) = 0;

  // Ends the transactions that are still open.
  virtual void finish() = 0;
};

std::unique_ptr<Script> make_orders_script(Database& db, const WorkloadOptions& options);
std::unique_ptr<Script> make_shop_script(Database& db, const WorkloadOptions& options);
std::unique_ptr<Script> make_huge_value_script(Database& db, const WorkloadOptions& options);
std::unique_ptr<Script> make_random_script(Database& db, const WorkloadOptions& options);

// A value that the type can hold, often at the edge of its range.
Datum random_value(Dice& dice, const ColumnType& type);

// About `length` characters of ordinary words.
std::string random_words(Dice& dice, size_t length);

}  // namespace trnkit::testdata
