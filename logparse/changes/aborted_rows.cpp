#include "logparse/changes/aborted_rows.hpp"

#include "base/error.hpp"

namespace trnkit {
namespace {

// Snapshot isolation's tags point into tempdb instead, and cleanup zeroes the pointer.
bool is_adr_tag(ByteView tag) {
  constexpr u32 kInPersistentStore = 0x80000000;
  return tag[version_tag::kSlot] == version_tag::kInRowSlot ||
         (tag.get<u32>(0) & kInPersistentStore) != 0;
}

}  // namespace

void AbortedRows::add(const Transaction& transaction, size_t first) {
  for (size_t i = first; i < transaction.held.size(); ++i) {
    const Held& change = transaction.held[i];
    if (!change.is_row() || change.has(Held::copy | Held::not_on_page | Held::unknown)) {
      continue;
    }
    std::optional<std::string> committed(transaction.before(change).chars());
    if (const auto earlier = committed_.find(*committed); earlier != committed_.end()) {
      committed = earlier->second;
    }
    // Whether the old fragments of a large value outlast the rollback is not known.
    if (change.op != Op::insert && !transaction.fragments.empty() &&
        change.rowset->has_off_row_storage) {
      committed.reset();
    }
    committed_[std::string(transaction.after(change).chars())] = std::move(committed);
  }
  committed_.erase("");
}

ByteView AbortedRows::row_for_versioned(ByteView record) const {
  // What a rollback to a savepoint went back to can itself be rolled back later.
  const std::string* stands_for = nullptr;
  for (size_t steps = 0; steps < committed_.size(); ++steps) {
    const auto found =
        committed_.find(stands_for != nullptr ? *stands_for : std::string(record.chars()));
    if (found == committed_.end() || (found->second && stands_for == &*found->second)) {
      break;
    }
    if (!found->second) {
      throw InputError(
          "a row with large values was rolled back by accelerated database recovery, "
          "and what it held is unknown; start from a later backup");
    }
    stands_for = &*found->second;
  }
  if (stands_for != nullptr) {
    return *stands_for;
  }
  const ByteView tag = record.from(length_without_version(record, 0));
  if (!assume_none_in_base_ && is_adr_tag(tag) && tag[version_tag::kTransaction] < first_seen_) {
    throw InputError(
        "a row was written under accelerated database recovery by transaction {}, which is older "
        "than the log and may have aborted; if sys.dm_tran_aborted_transactions was empty when "
        "the base was taken, pass --assume-no-aborted-rows",
        tag[version_tag::kTransaction]);
  }
  return is_live_row(record) ? record : ByteView();
}

}  // namespace trnkit
