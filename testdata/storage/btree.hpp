// The B-tree of one allocation unit. Rollbacks find their rows by key, since splits move them.
#pragma once

#include "testdata/storage/space.hpp"

namespace trnkit::testdata {

struct KeyedRecord {
  Bytes record;
  Bytes key;
  Bytes label;
};

// How a statement wants its rows logged.
struct Logging {
  u16 row_flags = 0;
  bool replicated = false;
  UpdateStyle style = UpdateStyle::fragments;
};

// A view that is cheap to copy.
class BTree {
 public:
  BTree(Space& space, Unit& unit) : space_(&space), unit_(&unit) {}

  struct Place {
    WorkingPage* page = nullptr;  // null in a tree without pages
    u16 slot = 0;
    bool found = false;  // a row or a ghost with that key
  };
  Place find(ByteView key, u8 level = 0) const;

  Lsn insert(Xact& xact, const KeyedRecord& row, const Logging& logging) const;
  Lsn update(Xact& xact, const Bytes& key, ByteView record, const Logging& logging) const;
  Lsn remove(Xact& xact, const Bytes& key, const Logging& logging) const;

  // Removes the ghost with this key, if there is one that no open transaction needs.
  void expunge(ByteView key) const;

  // Fills an empty tree with whole pages, from sorted rows.
  void build(Xact& xact, std::vector<KeyedRecord> rows, bool logged) const;

 private:
  RowSite site_at(const Place& place, const Logging& logging) const;
  Place make_room(Xact& xact, const PageEntry& entry) const;
  void split(Xact& xact, WorkingPage& page, const PageEntry& wanted) const;
  void move_tail(Xact& system, WorkingPage& page, u16 from, WorkingPage& right) const;
  void add_root(Xact& xact, u8 level, const KeyedRecord* first_child) const;
  void unlink(const Place& leaf, ByteView key) const;
  void reset_versions(WorkingPage& page) const;
  WorkingPage& new_page(Xact& xact, u8 level) const;
  Context context_at(u8 level) const;
  KeyedRecord pointer_to(PageId child, const PageEntry& first) const;

  Space* space_;
  Unit* unit_;
};

}  // namespace trnkit::testdata
