#pragma once

#include <vector>

#include "backupreader/sources.hpp"
#include "base/buffer.hpp"
#include "logparse/pages/shadow_page.hpp"

namespace trnkit {

// A base with the pages that an earlier run had redone laid over it. Like a differential backup,
// it ends where that run stood, and its own log starts with the oldest transaction open there.
class SavedBase : public Base {
 public:
  // False if the earlier run had not changed the page. Base::read gives only the base beneath.
  virtual bool read_saved(PageId id, ShadowPage& out) const = 0;

  // Units whose records that run passed over, so that their pages are out of date.
  virtual const std::vector<AllocationUnitId>& passed_over() const = 0;

  // What to use if one of those is needed after all.
  virtual Chain chain_without_saved_pages() const = 0;
};

// The form in which pages are saved: the header, the fault, and each row after its length.
void append_saved_page(const ShadowPage& page, Buffer& out);
void load_saved_page(ByteView saved, ShadowPage& out);

}  // namespace trnkit
