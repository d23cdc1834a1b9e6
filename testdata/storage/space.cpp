#include "testdata/storage/space.hpp"

#include <algorithm>

#include "format/allocation.hpp"
#include "format/boot_page.hpp"
#include "format/row.hpp"
#include "logparse/catalog/system_tables.hpp"

namespace trnkit::testdata {
namespace {

constexpr AllocationUnitId kAllocationPagesUnit = allocation_unit_id(0, 99);
constexpr u16 kMapFixedLength = 90;
constexpr u32 kGrowthInPages = 256;
constexpr u8 kPfsGhostBit = 3;
constexpr u8 kPfsFullness = 0x07;
constexpr size_t kBootRecordSize = 1786;
constexpr u8 kSinglePage = allocation::kAllocated | allocation::kInMixedExtent;

PageId range_start_of(PageId id) {
  return {id.file, id.page / allocation::kPagesPerMap * allocation::kPagesPerMap};
}

size_t pfs_offset_of(PageId id) {
  return allocation::kMapOffset + id.page % allocation::kPagesPerPfs;
}

bool is_system_extent(u32 page) {
  return page % allocation::kPagesPerPfs == 0 || page % allocation::kPagesPerMap == 0;
}

}  // namespace

Space::Space(Journal& owner) : journal(owner) {
  for (unsigned i = 0; i < journal.options.data_files; ++i) {
    const u16 file = i == 0 ? 1 : 2 + i;
    next_extent_[file] = 2 * kPagesPerExtent;
    grow(file, kGrowthInPages);
  }
  set_extent_free(nullptr, boot::kPage, false);
  format_system_page(boot::kPage, PageType::boot, Context::boot_page);
}

void Space::format_system_page(PageId id, PageType type, Context context) {
  WorkingPage& page = journal.pages[id];
  const bool has_own_record = type == PageType::boot || type == PageType::file_header;
  page.format(id, type, kAllocationPagesUnit,
              has_own_record || type == PageType::pfs ? 0 : kMapFixedLength);
  if (has_own_record) {
    Bytes row(kBootRecordSize, '\0');
    set(row, plain_row::kFixedEnd, row.size());
    page.insert(0, {row});
  }
  journal.log_format(nullptr, page, context, has_own_record);
  set_pfs(nullptr, id, bytes_of(allocation::kAllocated), {});
}

void Space::format_maps(PageId start) {
  using namespace allocation;
  const u32 interval = start.page / kPagesPerMap;
  const PageId gam{start.file, gam_page(interval)};
  const PageId changes{start.file, differential_map_page(interval)};
  format_system_page(changes, PageType::differential_map, Context::diff_map);
  format_system_page(gam, PageType::gam, Context::gam);
  format_system_page({start.file, sgam_page(interval)}, PageType::sgam, Context::sgam);
  format_system_page({start.file, bulk_map_page(interval)}, PageType::bulk_map, Context::ml_map);
  journal.set_bits(nullptr, {&journal.pages[gam], kBitmapSlot, Context::gam}, 8 * kMapOffset,
                   kExtentsPerMap, true);
}

void Space::grow(u16 file, u32 pages) {
  u32& count = journal.pages.page_counts[file];
  for (; count < round_up(pages, kGrowthInPages); count += kPagesPerExtent) {
    const PageId extent{file, count};
    if (count % allocation::kPagesPerPfs == 0) {
      format_system_page(allocation::pfs_page_of(extent), PageType::pfs, Context::pfs);
    }
    if (count % allocation::kPagesPerMap == 0) {
      format_maps(extent);
    }
    if (count == 0) {
      format_system_page(extent, PageType::file_header, Context::file_header);
    }
    if (is_system_extent(count)) {
      set_extent_free(nullptr, extent, false);
    }
  }
}

u8& Space::pfs_byte(PageId page) {
  return journal.pages[allocation::pfs_page_of(page)].record(0)[pfs_offset_of(page)];
}

void Space::set_pfs(Xact* xact, PageId first, const Bytes& bytes,
                    std::optional<AllocationUnitId> unit) {
  journal.patch(xact, {&journal.pages[allocation::pfs_page_of(first)], 0, Context::pfs},
                pfs_offset_of(first), bytes, unit);
}

void Space::set_extent_bit(Xact* xact, PageId map, Context context, PageId extent, bool value) {
  const size_t bit = extent.page % allocation::kPagesPerMap / kPagesPerExtent;
  journal.set_bits(xact, {&journal.pages[map], allocation::kBitmapSlot, context},
                   8 * allocation::kMapOffset + bit, 1, value);
}

void Space::set_extent_free(Xact* xact, PageId extent, bool free) {
  const PageId gam{extent.file, allocation::gam_page(extent.page / allocation::kPagesPerMap)};
  set_extent_bit(xact, gam, Context::gam, extent, free);
}

PageId Space::take_extent(Xact& xact, u32 gap) {
  PageId extent;
  if (free_extents_.empty()) {
    auto& [file, next] = *std::next(next_extent_.begin(), turn_++ % next_extent_.size());
    while (is_system_extent(next)) {
      next += kPagesPerExtent;
    }
    extent = {file, next};
    next += (1 + gap) * kPagesPerExtent;
    grow(file, extent.page + kPagesPerExtent);
  } else {
    extent = free_extents_.back();
    free_extents_.pop_back();
  }
  set_extent_free(&xact, extent, false);
  return extent;
}

PageId Space::take_single_page(Xact& xact, u8 pfs, std::optional<AllocationUnitId> unit) {
  if (free_singles_.empty()) {
    journal.in_system_transaction(&xact, "AllocMixedExtent", [&](Xact& system) {
      const PageId extent = take_extent(system, 0);
      set_pfs(&system, extent, Bytes(kPagesPerExtent, allocation::kInMixedExtent), {});
      for (u32 i = kPagesPerExtent; i-- != 0;) {
        free_singles_.push_back({extent.file, extent.page + i});
      }
    });
  }
  const PageId page = free_singles_.back();
  free_singles_.pop_back();
  set_pfs(&xact, page, bytes_of(pfs), unit);
  return page;
}

PageId Space::iam_for(Xact& xact, Unit& unit, PageId page) {
  auto& iams = unit.pages.iams;
  const auto known =
      std::ranges::find(iams, range_start_of(page), &std::pair<PageId, PageId>::second);
  if (known != iams.end()) {
    return known->first;
  }
  const PageId id = take_single_page(xact, kSinglePage | allocation::kIsIam, {});
  WorkingPage& iam = journal.pages[id];
  iam.format(id, PageType::iam, unit.id, kMapFixedLength);
  put(iam.record(0), allocation::kIamRangeStart, range_start_of(page));
  iam.set(page::kPrevious, iams.empty() ? PageId{} : iams.back().first);
  journal.log_format(&xact, iam, Context::iam);
  if (iams.empty()) {
    RecordDraft draft(Operation::create_allocchain, Context::null, 40);
    draft.set(Field<PageId>{24}, id).set(Field<u64>{32}, static_cast<u64>(unit.id) >> 16);
    journal.append(&xact, draft);
    set_pointer(xact, unit, sys::allocunits::kFirstIam, id);
  } else {
    journal.set_link(xact, journal.pages[iams.back().first], page::kNext, id);
  }
  iams.emplace_back(id, range_start_of(page));
  return id;
}

WorkingPage& Space::allocate(Xact& xact, Unit& unit, PageType type, u16 fixed_length) {
  Unit::Pages& pages = unit.pages;
  const bool is_system = top_part(unit.id) < 256;
  PageId id;
  if ((is_system || journal.options.mixed_extents) &&
      pages.singles.size() < allocation::kIamSinglePages) {
    id = take_single_page(xact, kSinglePage, unit.id);
    const PageId iam = pages.iams.empty() ? iam_for(xact, unit, id) : pages.first_iam;
    journal.patch(&xact, {&journal.pages[iam], 0, Context::iam},
                  allocation::iam_single_page(pages.singles.size()).offset, bytes_of(id));
    pages.singles.push_back(id);
  } else {
    if (pages.unused.empty()) {
      const PageId extent = take_extent(xact, is_system ? 0 : journal.options.extent_gap);
      set_pfs(&xact, extent, Bytes(kPagesPerExtent, '\0'), unit.id);
      set_extent_bit(&xact, iam_for(xact, unit, extent), Context::iam, extent, true);
      pages.extents.push_back(extent);
      for (u32 i = kPagesPerExtent; i-- != 0;) {
        pages.unused.push_back({extent.file, extent.page + i});
      }
    }
    id = pages.unused.back();
    pages.unused.pop_back();
    set_pfs(&xact, id, bytes_of(allocation::kAllocated), unit.id);
  }
  RecordDraft delta(Operation::hobt_delta, Context::null, 64);
  journal.append(&xact, delta.set(Field<RowsetId>{24}, unit.rowset).set(Field<i64>{48}, 1));
  WorkingPage& page = journal.pages[id];
  page.format(id, type, unit.id, fixed_length);
  return page;
}

void Space::release(Xact& xact, Unit& unit, PageId page) {
  set_pfs(&xact, page, Bytes(1, '\0'), unit.id);
  unit.pages.unused.push_back(page);
}

void Space::set_pointer(Xact& xact, Unit& unit, Field<PageId> pointer, PageId target) {
  on_pointer_change(xact, unit, pointer, target);
  Unit::Pages& pages = unit.pages;
  const bool is_first = pointer.offset == sys::allocunits::kFirstPage.offset;
  const bool is_root = pointer.offset == sys::allocunits::kRootPage.offset;
  (is_first ? pages.first : is_root ? pages.root : pages.first_iam) = target;
}

void Space::free_pages(Xact& xact, const Unit& unit) {
  const auto clear_pfs = [&](PageId first, const Bytes& cleared) {
    const Bytes before(reinterpret_cast<const char*>(&pfs_byte(first)), cleared.size());
    set_pfs(&xact, first, cleared, unit.id);
    xact.on_rollback([=, this, &xact, id = unit.id] { set_pfs(&xact, first, before, id); });
  };
  for (const PageId extent : unit.pages.extents) {
    const PageId iam = std::ranges::find(unit.pages.iams, range_start_of(extent),
                                         &std::pair<PageId, PageId>::second)
                           ->first;
    set_extent_bit(&xact, iam, Context::iam, extent, false);
    xact.on_rollback([=, this, &xact] { set_extent_bit(&xact, iam, Context::iam, extent, true); });
    clear_pfs(extent, Bytes(kPagesPerExtent, '\0'));
  }
  for (const PageId page : unit.pages.singles) {
    clear_pfs(page, bytes_of(allocation::kInMixedExtent));
  }
  for (const auto& [iam, range] : unit.pages.iams) {
    clear_pfs(iam, bytes_of<u8>(allocation::kInMixedExtent | allocation::kIsIam));
  }
}

// Only now do the extents leave the GAM, and so the backups: a restore may have to roll back.
void Space::recycle(const Unit::Pages& pages) {
  for (const PageId extent : pages.extents) {
    set_extent_free(nullptr, extent, true);
  }
  free_extents_.append_range(pages.extents);
  free_singles_.append_range(pages.singles);
  for (const auto& [iam, range] : pages.iams) {
    free_singles_.push_back(iam);
  }
}

void Space::release_all(Xact& xact, Unit& unit) {
  free_pages(xact, unit);
  const auto freed = std::make_shared<Unit::Pages>(std::exchange(unit.pages, {}));
  xact.on_rollback([freed, &unit] { unit.pages = std::exchange(*freed, {}); }, false);
  xact.at_end.emplace_back([this, freed] { recycle(*freed); });
}

void Space::release_on_rollback(Xact& xact, Unit& unit) {
  xact.on_rollback([this, &xact, &unit] {
    if (unit.pages.iams.empty()) {
      return;
    }
    journal.in_system_transaction(&xact, "DeallocPages", [&](Xact& system) {
      free_pages(system, unit);
      for (const auto pointer :
           {sys::allocunits::kFirstPage, sys::allocunits::kRootPage, sys::allocunits::kFirstIam}) {
        set_pointer(system, unit, pointer, {});
      }
    });
    xact.at_end.emplace_back([this, freed = unit.pages] { recycle(freed); });
    unit.pages = {.rows_in_catalog = unit.pages.rows_in_catalog};
  });
}

void Space::note_ghosts(PageId page, bool has_ghosts) {
  if (((pfs_byte(page) >> kPfsGhostBit & 1) != 0) != has_ghosts) {
    journal.set_bits(nullptr, {&journal.pages[allocation::pfs_page_of(page)], 0, Context::pfs},
                     8 * pfs_offset_of(page) + kPfsGhostBit, 1, has_ghosts);
  }
}

void Space::note_fullness(const WorkingPage& page) {
  const size_t percent = 100 - 100 * page.free_bytes() / WorkingPage::kRoom;
  u8& byte = pfs_byte(page.id());
  const u8 next = (byte & ~kPfsFullness) | (percent <= 50   ? 1
                                            : percent <= 80 ? 2
                                            : percent <= 95 ? 3
                                                            : 4);
  if (next != byte) {
    RecordDraft draft(Operation::set_free_space, Context::pfs, 52);
    draft.set(Field<u16>{48}, pfs_offset_of(page.id()))
        .set(Field<u8>{50}, next)
        .set(Field<u8>{51}, byte);
    journal.log_change(nullptr, journal.pages[allocation::pfs_page_of(page.id())], 0, draft);
    byte = next;
  }
}

}  // namespace trnkit::testdata
