// Committed changes, as they travel from the decoder to encoders and targets.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/buffer.hpp"
#include "logparse/catalog/table.hpp"
#include "logparse/rows/row.hpp"
#include "lsn/lsn.hpp"
#include "lsn/time.hpp"

namespace trnkit {

enum class Op : u8 { insert, update, remove, truncate, ddl };

struct Commit {
  TransactionId transaction{};
  Lsn begin_lsn;
  Lsn lsn;
  CommitTime time;
};

struct Change {
  Op op = Op::insert;

  // SQL Server logged an update as this delete or insert and another of the opposite kind.
  bool half_of_update = false;

  u32 commit = 0;  // in ChangeBatch::commits
  u32 seq = 1;
  Lsn lsn;
  const Table* table = nullptr;       // as of this change; for DROP, as it was
  const RowLayout* layout = nullptr;  // of both images
  const SchemaChange* ddl = nullptr;
  RowImage before;
  RowImage after;
};

// Changes in commit order. Their rows live as long as the batch, and their tables, layouts and
// schema changes as long as `schemas`. A batch may be handed to another thread.
struct ChangeBatch {
  std::vector<Commit> commits;
  std::vector<Change> changes;

  // False if the last transaction goes on in the next batch.
  bool ends_at_commit = true;

  // Every transaction that committed before this LSN is whole in this batch or an earlier one.
  // A stream that starts from it continues exactly there.
  Lsn resume_from;

  std::vector<Buffer> arenas;
  std::shared_ptr<const void> schemas;
};

}  // namespace trnkit
