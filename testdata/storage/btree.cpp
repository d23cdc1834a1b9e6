#include "testdata/storage/btree.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "format/row.hpp"
#include "logparse/catalog/system_tables.hpp"

namespace trnkit::testdata {
namespace {

bool is_ghost_entry(const PageEntry& entry) {
  return record_kind(entry.record) >= RecordKind::ghost_index;
}

// The first slot from `low` on whose key is not below `key`.
BTree::Place search_page(WorkingPage& page, ByteView key, u16 low) {
  u16 high = page.slots();
  while (low < high) {
    const u16 middle = (low + high) / 2;
    if (page.entry(middle).key.chars() < key.chars()) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return {&page, low, low < page.slots() && page.entry(low).key == key};
}

// The first entry of an interior page stands for every key below the second.
u16 child_slot(WorkingPage& page, ByteView key) {
  const BTree::Place place = search_page(page, key, 1);
  return place.found ? place.slot : place.slot - 1;
}

bool takes_entry(const BTree::Place& place, const PageEntry& entry) {
  const size_t freed = place.found ? place.page->entry(place.slot).record.size() + 2 : 0;
  const size_t needed = entry.record.size() + 2;
  return needed <= freed ||
         place.page->has_room(needed - freed, entry.key.size() + entry.label.size());
}

PageEntry entry_of(const KeyedRecord& row, u32 writer = 0) {
  return {row.record, row.key, row.label, writer};
}

void note_structure_change(Journal& journal, Xact& xact, WorkingPage& page, Context context,
                           bool entering) {
  RecordDraft draft(Operation::insysxact, context, 50);
  journal.log_change(&xact, page, 0xffff, draft.set(Field<u8>{48}, entering ? 1 : 0));
}

}  // namespace

BTree::Place BTree::find(ByteView key, u8 level) const {
  if (unit_->pages.root.is_null()) {
    return {};
  }
  DataFiles& pages = space_->journal.pages;
  WorkingPage* page = &pages[unit_->pages.root];
  while ((*page)[page::kLevel] > level) {
    const ByteView pointer = page->entry(child_slot(*page, key)).record;
    page = &pages[pointer.get<PageId>(unit_->label_fixed_length)];
  }
  return search_page(*page, key, level == 0 ? 0 : 1);
}

Context BTree::context_at(u8 level) const {
  return level == 0 ? unit_->context : Context::index_interior;
}

RowSite BTree::site_at(const Place& place, const Logging& logging) const {
  return {place.page,    place.slot,        unit_->context,    unit_->rowset,
          unit_->object, logging.row_flags, logging.replicated};
}

Lsn BTree::insert(Xact& xact, const KeyedRecord& row, const Logging& logging) const {
  Journal& journal = space_->journal;
  if (unit_->pages.root.is_null()) {
    add_root(xact, 0, nullptr);
  }
  const Place place = make_room(xact, entry_of(row));
  if (place.found && !xact.cancelling) {
    const PageEntry old = place.page->entry(place.slot);
    const bool locked = old.writer != xact.writer() && journal.is_open(old.writer);
    const bool revives = journal.options.accelerated_recovery && has_version_tag(old.record);
    if (locked || (!is_ghost_entry(old) && !revives)) {
      throw Error("that key is {}", locked ? "locked by another transaction" : "taken");
    }
    if (revives) {
      return update(xact, row.key, row.record, {0, logging.replicated, UpdateStyle::whole_row});
    }
  }
  const Lsn lsn =
      journal.insert_row(&xact, site_at(place, logging), entry_of(row, xact.writer()), place.found);
  ++unit_->pages.rows;
  xact.on_rollback([tree = *this, &xact, key = row.key] { tree.remove(xact, key, {}); });
  return lsn;
}

Lsn BTree::update(Xact& xact, const Bytes& key, ByteView record, const Logging& logging) const {
  const Place place = make_room(xact, {record, key});
  const PageEntry old = place.page->entry(place.slot);
  unit_->pages.rows += (is_ghost_entry(old) ? 1 : 0) - (is_ghost_entry({record}) ? 1 : 0);
  Bytes before(xact.can_roll_back ? old.record.chars() : "");
  const Lsn lsn = space_->journal.update_row(xact, site_at(place, logging), record, logging.style);
  xact.on_rollback([tree = *this, &xact, key, before = std::move(before), style = logging.style] {
    tree.update(xact, key, before, {.style = style});
  });
  return lsn;
}

Lsn BTree::remove(Xact& xact, const Bytes& key, const Logging& logging) const {
  const Place place = find(key);
  if (!place.found || is_ghost_entry(place.page->entry(place.slot))) {
    throw Error("no row has that key");
  }
  const PageEntry old = place.page->entry(place.slot);
  KeyedRecord before{Bytes(old.record.chars()), key, Bytes(old.label.chars())};
  const Lsn lsn = space_->journal.ghost_row(xact, site_at(place, logging));
  --unit_->pages.rows;
  xact.on_rollback(
      [tree = *this, &xact, before = std::move(before)] { tree.insert(xact, before, {}); });
  space_->note_ghosts(place.page->id(), true);
  space_->ghosts.emplace_back(unit_, key);
  return lsn;
}

BTree::Place BTree::make_room(Xact& xact, const PageEntry& entry) const {
  for (;;) {
    const Place place = find(entry.key);
    if (entry.label.empty() && unit_->context == Context::clustered && !place.found) {
      throw Error("no row has that key");
    }
    if (takes_entry(place, entry)) {
      return place;
    }
    if (unit_->page_compressed && !place.page->page_compressed) {
      RecordDraft draft(Operation::compression_info, unit_->context, record::row::kSize);
      space_->journal.log_change(nullptr, *place.page, 0, draft.add({}));
      place.page->page_compressed = true;
    }
    split(xact, *place.page, entry);
  }
}

WorkingPage& BTree::new_page(Xact& xact, u8 level) const {
  const bool holds_rows = level == 0 && unit_->context == Context::clustered;
  WorkingPage& page = space_->allocate(
      xact, *unit_, holds_rows ? PageType::data : PageType::index,
      level == 0 ? unit_->fixed_length : unit_->label_fixed_length + Wire<PageId>::kSize);
  page.set(page::kLevel, level);
  return page;
}

// An index record with the child's address at the end of its fixed part.
KeyedRecord BTree::pointer_to(PageId child, const PageEntry& first) const {
  const Bytes label(first.key_record().chars());
  KeyedRecord pointer{label, Bytes(first.key.chars()), label};
  Bytes& row = pointer.record;
  set_ghost(writable(row), false);
  row.insert(unit_->label_fixed_length, bytes_of(child));
  if ((row[0] & plain_row::kHasVariablePart) != 0) {
    const size_t count_at = unit_->label_fixed_length + Wire<PageId>::kSize;
    const size_t variable_at = count_at + 2 + (ByteView(row).get<u16>(count_at) + 7) / 8;
    for (size_t i = 1; i <= ByteView(row).get<u16>(variable_at); ++i) {
      const Field<u16> end{variable_at + 2 * i};
      set(row, end, ByteView(row)[end] + Wire<PageId>::kSize);
    }
  }
  return pointer;
}

void BTree::add_root(Xact& xact, u8 level, const KeyedRecord* first_child) const {
  Journal& journal = space_->journal;
  const char* name = level == 0 ? "Allocate Root" : "BTreeMgr::SplitRoo";
  journal.in_system_transaction(&xact, name, [&](Xact& system) {
    WorkingPage& root = new_page(system, level);
    journal.log_format(&system, root, level == 0 ? Context::heap : Context::index_interior);
    if (first_child == nullptr) {
      space_->set_pointer(system, *unit_, sys::allocunits::kFirstPage, root.id());
    } else {
      journal.insert_row(&system, {&root, 0, Context::index_interior, unit_->rowset},
                         entry_of(*first_child), false);
    }
    space_->set_pointer(system, *unit_, sys::allocunits::kRootPage, root.id());
  });
}

// Does one step towards room for `wanted`: it may split the page's parent instead.
void BTree::split(Xact& xact, WorkingPage& page, const PageEntry& wanted) const {
  Journal& journal = space_->journal;
  const u8 level = page[page::kLevel];
  if (page.id() == unit_->pages.root) {
    const KeyedRecord only_child = pointer_to(page.id(), page.entry(0));
    add_root(xact, level + 1, &only_child);
  }
  const bool is_last = level == 0 && search_page(page, wanted.key, 0).slot == page.slots();
  const bool appends = is_last && (page[page::kNext].is_null() || page.slots() == 1);
  const u16 from = appends ? page.slots() : page.slots() / 2;
  KeyedRecord pointer = pointer_to({}, appends ? wanted : page.entry(from));
  Place parent = find(wanted.key, level + 1);
  parent = {parent.page, static_cast<u16>(child_slot(*parent.page, wanted.key) + 1)};
  if (!takes_entry(parent, entry_of(pointer))) {
    split(xact, *parent.page, wanted);
    return;
  }
  journal.in_system_transaction(&xact, "SplitPage", [&](Xact& system) {
    note_structure_change(journal, system, page, context_at(level), true);
    WorkingPage& right = new_page(system, level);
    right.set(page::kPrevious, page.id());
    right.set(page::kNext, page[page::kNext]);
    journal.log_format(&system, right, from == page.slots() ? Context::heap : context_at(level));
    if (page.page_compressed && journal.options.splits_copy_block) {
      RecordDraft draft(Operation::compression_info, unit_->context, record::row::kSize);
      journal.log_change(&system, right, 0, draft.add({}));
      right.page_compressed = true;
    }
    move_tail(system, page, from, right);
    journal.set_link(system, page, page::kNext, right.id());
    if (!right[page::kNext].is_null()) {
      journal.set_link(system, journal.pages[right[page::kNext]], page::kPrevious, right.id());
    }
    set(pointer.record, Field<PageId>{unit_->label_fixed_length}, right.id());
    journal.insert_row(&system, {parent.page, parent.slot, Context::index_interior, unit_->rowset},
                       entry_of(pointer), false);
    note_structure_change(journal, system, page, context_at(level), false);
  });
}

void BTree::move_tail(Xact& system, WorkingPage& page, u16 from, WorkingPage& right) const {
  namespace layout = record::delete_split;
  const u16 count = page.slots() - from;
  if (count == 0) {
    return;
  }
  const Context context = context_at(page[page::kLevel]);
  RecordDraft arriving(Operation::insert_rows, context, record::row::kSize);
  for (u16 slot = from; slot < page.slots(); ++slot) {
    arriving.add({page.entry(slot).record});
    right.insert(right.slots(), page.entry(slot));
  }
  space_->journal.log_change(&system, right, 0, arriving.add({{}, {}}));
  RecordDraft leaving(Operation::delete_split, context, layout::kSize);
  leaving.set(layout::kReceivingPage, right.id())
      .set(layout::kCount, count)
      .set(layout::kBytesMoved, WorkingPage::kRoom - right.free_bytes());
  space_->journal.log_change(&system, page, from, leaving);
  page.erase(from, count);
}

void BTree::expunge(ByteView key) const {
  const Place place = find(key);
  if (!place.found || !is_ghost_entry(place.page->entry(place.slot))) {
    return;
  }
  if (space_->journal.is_open(place.page->entry(place.slot).writer)) {
    space_->ghosts.emplace_back(unit_, key.chars());
    return;
  }
  space_->journal.expunge_row(site_at(place, {}));
  place.page->erase(place.slot);
  space_->note_ghosts(place.page->id(), false);
  if (place.page->slots() == 0) {
    unlink(place, key);
  } else if (space_->journal.options.row_versioning && place.slot % 4 == 0) {
    reset_versions(*place.page);
  }
}

void BTree::reset_versions(WorkingPage& page) const {
  Journal& journal = space_->journal;
  for (u16 slot = 0; slot < page.slots(); ++slot) {
    const PageEntry entry = page.entry(slot);
    if (journal.options.accelerated_recovery || journal.is_open(entry.writer) ||
        !has_version_tag(entry.record)) {
      return;
    }
  }
  RecordDraft draft(Operation::reset_version_info, Context::remove_version_info,
                    record::kPageHeaderSize);
  journal.log_change(nullptr, page, 0, draft);
  for (u16 slot = 0; slot < page.slots(); ++slot) {
    std::ranges::fill(page.record(slot).last(version_tag::kSize), 0);
  }
}

// Frees an empty leaf, unless it is its parent's first or a single page.
void BTree::unlink(const Place& leaf, ByteView key) const {
  Journal& journal = space_->journal;
  const PageId id = leaf.page->id();
  if (id == unit_->pages.root || std::ranges::contains(unit_->pages.singles, id)) {
    return;
  }
  WorkingPage& parent = *find(key, 1).page;
  const u16 slot = child_slot(parent, key);
  if (slot == 0) {
    return;
  }
  journal.in_system_transaction(nullptr, "ShrinkD", [&](Xact& system) {
    const PageId previous = (*leaf.page)[page::kPrevious];
    const PageId next = (*leaf.page)[page::kNext];
    journal.delete_row(&system, {&parent, slot, Context::index_interior, unit_->rowset});
    parent.erase(slot);
    journal.set_link(system, journal.pages[previous], page::kNext, next);
    if (!next.is_null()) {
      journal.set_link(system, journal.pages[next], page::kPrevious, previous);
    }
    space_->release(system, *unit_, id);
  });
}

void BTree::build(Xact& xact, std::vector<KeyedRecord> rows, bool logged) const {
  unit_->pages.rows = static_cast<i64>(rows.size());
  for (u8 level = 0; !rows.empty(); ++level) {
    std::vector<WorkingPage*> filled;
    std::vector<KeyedRecord> pointers;
    for (const KeyedRecord& row : rows) {
      if (filled.empty() || !takes_entry({filled.back()}, entry_of(row))) {
        WorkingPage& page = new_page(xact, level);
        page.page_compressed = unit_->page_compressed && level == 0;
        if (!filled.empty()) {
          page.set(page::kPrevious, filled.back()->id());
          filled.back()->set(page::kNext, page.id());
        }
        filled.push_back(&page);
        pointers.push_back(pointer_to(page.id(), entry_of(row)));
      }
      filled.back()->insert(filled.back()->slots(), entry_of(row, xact.writer()));
    }
    for (WorkingPage* page : filled) {
      space_->journal.log_loaded_page(xact, *page, logged);
    }
    if (level == 0) {
      space_->set_pointer(xact, *unit_, sys::allocunits::kFirstPage, filled[0]->id());
    }
    if (filled.size() == 1) {
      space_->set_pointer(xact, *unit_, sys::allocunits::kRootPage, filled[0]->id());
      return;
    }
    rows = std::move(pointers);
  }
}

}  // namespace trnkit::testdata
