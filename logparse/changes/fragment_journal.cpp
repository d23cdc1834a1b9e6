#include "logparse/changes/fragment_journal.hpp"

#include <algorithm>

namespace trnkit {
namespace {

std::pair<u64, Lsn> journal_order(const FragmentJournal::Entry& entry) {
  return {entry.place, entry.lsn};
}

}  // namespace

void FragmentJournal::add(Rid rid, Lsn lsn, ObjectId table, std::optional<ByteView> old) {
  const ByteView bytes = old.value_or(ByteView());
  entries_.push_back(
      {rid.packed(), lsn, static_cast<u32>(bytes.size()), bytes_.size(), table, old.has_value()});
  bytes_.append(bytes);
}

void FragmentJournal::sort() { std::ranges::sort(entries_, {}, journal_order); }

const FragmentJournal::Entry* FragmentJournal::first_change_after(Rid rid, Lsn lsn) const {
  const Entry* found =
      std::ranges::upper_bound(entries_, std::pair(rid.packed(), lsn), {}, journal_order);
  return found != entries_.end() && found->place == rid.packed() ? found : nullptr;
}

}  // namespace trnkit
