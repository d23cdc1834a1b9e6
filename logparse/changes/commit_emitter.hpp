#pragma once

#include <optional>

#include "logparse/changes/batch_builder.hpp"
#include "logparse/changes/database.hpp"
#include "logparse/changes/large_values.hpp"
#include "logparse/changes/value_history.hpp"

namespace trnkit {

// Turns a committed transaction's held changes into events, a batch at a time.
class CommitEmitter {
 public:
  CommitEmitter(Database& database, const DecodeOptions& options)
      : database_(database), options_(options) {}

  // Throws InputError if changes of a selected table are missing from it.
  void start(Transaction& transaction, const Commit& commit);

  bool is_done() const { return transaction_ == nullptr; }

  // Adds events until the transaction ends or the batch is full.
  void fill(BatchBuilder& builder);

 private:
  void give_up_faults(Transaction& transaction) const;
  void review(Transaction& transaction);
  const u8* stored_images(const Held& held, BatchBuilder& builder);
  void add_images(const Held& held, Change& change, BatchBuilder& builder);
  void attach_large_values(const Held& held, Change& change, BatchBuilder& builder);

  Database& database_;
  const DecodeOptions& options_;
  Transaction* transaction_ = nullptr;
  Commit commit_;
  size_t next_ = 0;
  Lsn last_lsn_;
  u32 seq_ = 0;
  ByteView stored_;  // the transaction's bytes from stored_offset_ on, in the current batch
  size_t stored_offset_ = 0;
  ValueHistory values_;
  std::optional<LargeValueReader> reader_;
  Buffer attached_;
};

}  // namespace trnkit
