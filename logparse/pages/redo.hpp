// The redo rules: what each log record does to its page.
#pragma once

#include "format/row.hpp"
#include "logparse/pages/shadow_page.hpp"
#include "logparse/records/record.hpp"

namespace trnkit {

// Applies a record and moves the page's LSN. If the record contradicts the page, or its operation
// is unknown, the page's rows are forgotten and that fault is returned.
PageFault redo(const Record& record, ShadowPage& page);

// Fills in an unknown row if the record, which is yet to be redone, spells all of it out.
void learn_row(const Record& record, ShadowPage& page);

// PFS, GAM and IAM pages. Their records set bytes or bits outright, so they can be redone on any
// later copy, and their LSNs are not checked: not every change to a PFS page moves its LSN.
inline bool changes_allocation(const Record& record) {
  return record.context() >= Context::gam && record.context() <= Context::pfs;
}

// Whether a record can matter to rows. Ghost bits, free space, change maps, boot page and file
// headers cannot.
inline bool affects_rows(const Record& record) {
  switch (record.context()) {
    case Context::pfs:
      return record.operation() == Operation::modify_row ||
             record.operation() == Operation::format_page;
    case Context::sgam:
    case Context::object_id:
    case Context::file_header:
    case Context::boot_page:
    case Context::boot_page_ckpt:
    case Context::diff_map:
    case Context::ml_map:
      return false;
    default:
      return changes_page(record.operation());
  }
}

// An allocation map that nothing is set in.
void format_empty_map(ShadowPage& page, PageType type);

// Stands for a ghost that rewinding put back: that it is no row is all that is known of it.
inline constexpr std::array<u8, 1> kBlankGhost{plain_row::kKindMask};

// The pieces that undoing shares with redoing.
void set_bits(const Record& record, ShadowPage& page, bool value);
void store_fragment_length(ShadowPage& page, size_t slot);

}  // namespace trnkit
