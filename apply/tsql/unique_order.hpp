// The order in which row changes must run for unique keys to hold after each of them.
//
// SQL Server checks a key only once a whole statement is done. So `SET rank = rank + 1` is logged
// as updates from 1 to 2 and then from 2 to 3, which fail one by one in either direction.
#pragma once

#include <functional>
#include <span>

#include "logparse/changes/change.hpp"

namespace trnkit::tsql {

// Whether it has a unique index besides the clustered one, whose changes are logged in order.
bool rows_can_trade_keys(const Table& table);

// Visits steps that have the same effect as one transaction's. Where a row takes a key that a later
// step frees, that run of the table's steps is netted and reordered. Of rows that swap keys, one is
// deleted and inserted again.
void order_by_unique_keys(std::span<const Change> steps,
                          const std::function<void(const Change&)>& visit);

// Equal for keys that are equal under the usual collations, which ignore case and trailing spaces.
u64 collated_hash(const Table& table, std::span<const size_t> columns, std::span<const Cell> row);

}  // namespace trnkit::tsql
