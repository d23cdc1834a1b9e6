#include "logparse/records/record.hpp"

namespace trnkit {

BeginRecord::BeginRecord(const Record& begin) : time(begin[record::begin_xact::kTime]) {
  namespace layout = record::begin_xact;
  const size_t fixed = begin[record::kFixedLength];
  const ByteView shifted = begin.bytes.from(fixed == layout::kSize2005 ? 4 : 0);
  session = shifted[layout::kSession];
  is_system = shifted[layout::kType] == layout::kSystem;
  is_marked = (shifted[layout::kStatus] & layout::kMarked) != 0;
  if (fixed >= layout::kSize) {
    parent = begin[layout::kParent];
  }
  Elements elements = begin.elements();
  if (elements.count() >= 1) {
    name = elements.next();
  }
  if (elements.count() >= 2) {
    login_sid = elements.next();
  }
}

ByteView mark_of_commit(const Record& commit) {
  constexpr size_t kElements = record::end_xact::kMarkElements;
  const size_t fixed = commit[record::kFixedLength];
  if (fixed + 2 + 2 * kElements > commit.bytes.size() ||
      commit.bytes.get<u16>(fixed) != kElements) {
    return {};
  }
  return commit.elements().skip(kElements - 1).next();
}

}  // namespace trnkit
