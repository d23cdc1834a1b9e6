// What DDL makes of a transaction's held changes, where that shows only at its commit.
#pragma once

#include "logparse/catalog/catalog.hpp"
#include "logparse/changes/transaction.hpp"

namespace trnkit {

bool concerns(const Held& change, ObjectId table);

// How SPLIT and MERGE of a range log the rows that they move is not known. Deletes and inserts that
// cancel out are no changes in any case, and anything else is refused.
void check_partitions(Catalog& catalog, Transaction& transaction, ObjectId table);

// A table designer fills a copy, drops the original and renames the copy, in one transaction. The
// copy's first name was never committed, so its events take the final one, and wait for it.
void give_final_name(SchemaArchive& archive, Transaction& transaction, const TableVersion& last);

}  // namespace trnkit
