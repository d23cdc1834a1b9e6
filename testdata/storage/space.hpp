// Gives pages to allocation units, and keeps PFS, GAM and IAM pages in step.
#pragma once

#include <deque>

#include "format/allocation.hpp"
#include "testdata/storage/journal.hpp"

namespace trnkit::testdata {

// An allocation unit, with what the records on its pages say about their owner.
struct Unit {
  // What TRUNCATE takes away.
  struct Pages {
    PageId first;
    PageId root;
    PageId first_iam;
    std::vector<std::pair<PageId, PageId>> iams;  // each with the start of its range
    std::vector<PageId> extents;
    std::vector<PageId> singles;
    std::vector<PageId> unused;  // free pages of its extents, to be taken from the back
    std::vector<PageId> roomy;   // heap pages that may take another row
    i64 rows = 0;
    i64 rows_in_catalog = 0;
  };

  AllocationUnitId id{};
  u8 type = 0;
  RowsetId rowset{};
  ObjectId object{};
  Context context = Context::heap;  // of its leaves' records
  u16 fixed_length = 0;             // of those
  u16 label_fixed_length = 0;
  bool page_compressed = false;
  Pages pages;
};

class Space {
 public:
  // Formats the files.
  explicit Space(Journal& owner);

  Journal& journal;

  // Called before one of a unit's three pointers changes. The field is that of sysallocunits.
  std::function<void(Xact&, const Unit&, Field<PageId>, PageId)> on_pointer_change;
  void set_pointer(Xact& xact, Unit& unit, Field<PageId> pointer, PageId target);

  // The page is empty and has no record in the log yet. A rollback does not free it.
  WorkingPage& allocate(Xact& xact, Unit& unit, PageType type, u16 fixed_length);
  void release(Xact& xact, Unit& unit, PageId page);

  // Frees all of a unit's pages, for reuse after `xact` ends. The catalog is the caller's matter.
  void release_all(Xact& xact, Unit& unit);

  // Has a rollback of `xact` free all pages that the unit has by then.
  void release_on_rollback(Xact& xact, Unit& unit);

  // B-tree rows that were turned into ghosts, by key, oldest first.
  std::deque<std::pair<Unit*, Bytes>> ghosts;

  u32 next_blob_stamp = 2000;
  u32 next_uniquifier = 1;

  bool is_allocated(PageId page) { return (pfs_byte(page) & allocation::kAllocated) != 0; }
  void note_ghosts(PageId page, bool has_ghosts);
  void note_fullness(const WorkingPage& page);

 private:
  u8& pfs_byte(PageId page);
  void set_pfs(Xact* xact, PageId first, const Bytes& bytes, std::optional<AllocationUnitId> unit);
  void set_extent_bit(Xact* xact, PageId map, Context context, PageId extent, bool value);
  void set_extent_free(Xact* xact, PageId extent, bool free);
  void free_pages(Xact& xact, const Unit& unit);
  void recycle(const Unit::Pages& pages);

  void grow(u16 file, u32 pages);
  void format_maps(PageId start);
  void format_system_page(PageId id, PageType type, Context context);
  PageId take_extent(Xact& xact, u32 gap);
  PageId take_single_page(Xact& xact, u8 pfs, std::optional<AllocationUnitId> unit);
  PageId iam_for(Xact& xact, Unit& unit, PageId page);

  std::map<u16, u32> next_extent_;  // as a page number, by file
  size_t turn_ = 0;
  std::vector<PageId> free_extents_;
  std::vector<PageId> free_singles_;
};

}  // namespace trnkit::testdata
