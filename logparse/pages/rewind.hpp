// The redo rules backwards.
#pragma once

#include <span>

#include "logparse/pages/shadow_page.hpp"
#include "logparse/records/record.hpp"

namespace trnkit {

// Takes back the page's latest record. Rows that no record spells out become unknown, or
// blank if they were ghosts. Throws InputError if record and page do not fit.
//
// Two kinds of record do not say what they destroyed, and need `sources`: a compensating modify
// needs the record that it cancels, and DELETE_SPLIT the INSERT_ROWS that copied its rows. Those
// are taken from `receiver`, if it is given: the page that they went to, as of the split.
void undo(const Record& record, std::span<const Record> sources, const ShadowPage* receiver,
          ShadowPage& page);

}  // namespace trnkit
