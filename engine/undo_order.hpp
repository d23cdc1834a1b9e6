// The order in which a transaction's undoing must run for foreign keys to hold after each
// statement.
//
// Reverse order is not enough. SQL Server checks a key only once a whole statement is done, and
// logs a cascade's parent before its children.
#pragma once

#include <span>
#include <vector>

#include "apply/tsql/script.hpp"

namespace trnkit {

// `steps` are inserts, updates and deletes. Returns their places, in an order that moves only those
// that others depend on, and keeps the order of each row's steps.
std::vector<u32> order_by_foreign_keys(std::span<const Change> steps);

// Joins the delete and insert that were logged for one update, where the key stayed the same and
// one of `references` refers to the table: a DELETE would offend it. Returns how many steps remain.
size_t join_halves(std::span<Change> steps, const std::vector<tsql::Reference>& references);

}  // namespace trnkit
