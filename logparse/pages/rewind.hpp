// The redo rules backwards.
#pragma once

#include <span>

#include "logparse/pages/shadow_page.hpp"
#include "logparse/records/record.hpp"

namespace trnkit {

// Takes back the page's latest record. Rows that no record spells out become unknown, such as a
// ghost that was expunged. Throws InputError if record and page do not fit.
//
// Two kinds of record do not say what they destroyed, and need `sources`: a compensating modify
// needs the record that it cancels, and DELETE_SPLIT the INSERT_ROWS that copied its rows.
void undo(const Record& record, std::span<const Record> sources, ShadowPage& page);

}  // namespace trnkit
