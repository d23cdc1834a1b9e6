#pragma once

#include <optional>
#include <span>

#include "base/buffer.hpp"
#include "format/ids.hpp"

namespace trnkit {

// What a transaction replaced on LOB pages. A row holds only a pointer, and its value's fragments
// can be rewritten or freed before the row's own record appears, or with no row record at all.
class FragmentJournal {
 public:
  struct Entry {
    u64 place;  // Rid::packed()
    Lsn lsn;
    u32 size;
    u64 offset;
    ObjectId table;
    bool known;

    Rid rid() const {
      return {{static_cast<u16>(place >> 48), static_cast<u32>(place >> 16)},
              static_cast<u16>(place)};
    }
  };

  bool empty() const { return entries_.empty(); }

  // `old` is nothing if the fragment is unknown, and empty if its slot was.
  void add(Rid rid, Lsn lsn, ObjectId table, std::optional<ByteView> old);

  // Call once nothing more is added, and before any of the following.
  void sort();

  // The first change to a fragment after `lsn`, whose old bytes are the fragment as of then.
  const Entry* first_change_after(Rid rid, Lsn lsn) const;
  ByteView old_bytes(const Entry& entry) const {
    return bytes_.view().sub(entry.offset, entry.size);
  }
  std::span<const Entry> entries() const { return {entries_.begin(), entries_.size()}; }

 private:
  BudgetedArray<Entry> entries_;
  Buffer bytes_;
};

}  // namespace trnkit
