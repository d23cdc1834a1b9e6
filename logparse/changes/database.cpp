#include "logparse/changes/database.hpp"

#include "base/error.hpp"
#include "logparse/pages/unit_pages.hpp"

namespace trnkit {

std::vector<PageId> Database::pages_of(RowsetId rowset) const {
  const ByteView unit = catalog.in_row_allocation(rowset);
  if (unit.empty()) {
    throw InputError("the catalog has no allocation unit for it");
  }
  return pages_of_unit(pages, unit[sys::allocunits::kFirstIam]);
}

const ShadowPage* Database::read_data_page(PageId id, RowsetId rowset, ShadowPage& scratch) const {
  const ShadowPage& page = pages.read(id, scratch);
  if (page.type() == PageType::index && page.fault() != PageFault::unlogged) {
    return nullptr;
  }
  if (page.fault() != PageFault::none) {
    throw InputError("{}", pages.explain(id, page.fault()));
  }
  if (page.type() != PageType::data) {
    return nullptr;
  }
  // A page that a shrink moved can still name a unit that is gone, but never another's.
  const ByteView unit = catalog.in_row_allocation(rowset);
  if (!unit.empty() && !belongs_to(page, unit[sys::allocunits::kId]) &&
      catalog.has_unit(page::allocation_unit(page.header()))) {
    throw InputError("page {} is allocated to it, but holds rows of something else", id);
  }
  for (size_t slot = 0; slot < page.slot_count(); ++slot) {
    if (!page.knows(slot)) {
      throw InputError("page {} {}", id, describe(PageFault::none));
    }
  }
  return &page;
}

std::string refusal(const Table& table) {
  return fmt::format("{}; leave it out with --exclude-table", table.unsupported);
}

}  // namespace trnkit
