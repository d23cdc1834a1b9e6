#pragma once

#include "logparse/records/record.hpp"

namespace trnkit {

// A run of bytes that MODIFY_ROW or MODIFY_COLUMNS replaces.
struct RowFragment {
  size_t old_offset;  // in the row before the record
  size_t offset;      // once the earlier fragments are applied
  size_t replaced;
  ByteView old_bytes;  // empty in a compensation
  ByteView new_bytes;
};

// Both operations keep the clustering key in this element.
inline constexpr size_t kKeyElement = 2;

template <class Visit>
void for_each_fragment(const Record& modify, Visit&& visit) {
  Elements elements = modify.elements();
  const ByteView first = elements.next();
  const ByteView second = elements.next();
  if (modify.operation() == Operation::modify_row) {
    const size_t offset = modify[record::row::kOffset];
    visit(RowFragment{offset, offset, modify[record::row::kReplacedLength], first, second});
    return;
  }
  // Pairs of offsets, lengths, the key, locks, and then the old and new bytes of each fragment.
  elements.skip(2);
  for (size_t i = 0; i < second.size() / 2; ++i) {
    const ByteView old_bytes = elements.next();
    visit(RowFragment{first.get<u16>(4 * i), first.get<u16>(4 * i + 2), second.get<u16>(2 * i),
                      old_bytes, elements.next()});
  }
}

// The rows of an INSERT_ROWS are all its elements but a version tag and the locks.
inline size_t inserted_row_count(const Elements& elements) {
  return elements.count() > 2 ? elements.count() - 2 : std::min<size_t>(elements.count(), 1);
}

// On B-tree pages later slots shift when a row comes or goes. On heap and LOB pages they stay.
inline bool slots_shift(Context context) {
  return context != Context::heap && context != Context::text_mix && context != Context::text_tree;
}

}  // namespace trnkit
