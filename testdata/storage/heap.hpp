// Pages whose slots never move: those of a heap, and those of large values.
#pragma once

#include "testdata/storage/btree.hpp"

namespace trnkit::testdata {

// A view that is cheap to copy. Rows are known by where they were inserted.
class Heap {
 public:
  Heap(Space& space, Unit& unit) : space_(&space), unit_(&unit) {}

  // Picks a page where the record can then grow to `room` bytes.
  Rid insert(Xact& xact, const Bytes& record, const Logging& logging, size_t room = 0) const;

  // Forwards a row that no longer fits. Returns the record that changed its values.
  Lsn update(Xact& xact, Rid home, const Bytes& record, const Logging& logging) const;
  Lsn remove(Xact& xact, Rid home, const Logging& logging) const;

  // Fills whole new pages.
  std::vector<Rid> load(Xact& xact, const std::vector<KeyedRecord>& rows, bool logged) const;

  Bytes record_at(Rid rid) const;

 private:
  RowSite site_at(Rid rid, const Logging& logging) const;
  WorkingPage& page_with_room(Xact& xact, size_t bytes) const;
  WorkingPage& new_page(Xact& xact) const;
  void put_row(Xact& xact, Rid rid, const Bytes& record, const Logging& logging) const;
  Lsn replace_row(Xact& xact, Rid rid, const Bytes& record, const Logging& logging) const;
  Lsn remove_row(Xact& xact, Rid rid, const Logging& logging) const;
  void reserve(Xact& xact, WorkingPage& page, size_t bytes) const;

  Space* space_;
  Unit* unit_;
};

// A value that lies off its row.
struct OffRowValue {
  i32 physical_column = 0;
  Unit* unit = nullptr;
  Bytes pointer;
  std::vector<Rid> data;  // in order; a small root counts as data
  std::vector<Rid> links;
};

enum class PointerForm : u8 { text_pointer, inline_root, row_overflow };

OffRowValue store_off_row(Space& space, Xact& xact, Unit& unit, PointerForm form, ByteView value);
void overwrite_off_row(Space& space, Xact& xact, OffRowValue& value, size_t offset, ByteView part);
void free_off_row(Space& space, Xact& xact, const OffRowValue& value);

}  // namespace trnkit::testdata
