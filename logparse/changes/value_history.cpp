#include "logparse/changes/value_history.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "logparse/rows/large_value.hpp"

namespace trnkit {
namespace {

constexpr size_t kMemoryPerWhereabouts = 256;  // so that they take about an eighth of the budget

u64 hash_pointer(ByteView pointer) { return std::hash<std::string_view>()(pointer.chars()); }

}  // namespace

// Calls visit(pointer, image, lsn) for the pointers in all held images.
template <class Visit>
void ValueHistory::for_each_pointer(const Transaction& transaction, Visit visit) {
  for (size_t i = 0; i < transaction.held.size(); ++i) {
    const Held& change = transaction.held[i];
    if (!change.is_row() || change.has(Held::unknown) || change.rowset->layout == nullptr ||
        !change.rowset->has_off_row_storage) {
      continue;
    }
    const std::array images{transaction.before(change), transaction.after(change)};
    for (size_t side = change.op == Op::insert ? 1 : 0; side < (change.op == Op::remove ? 1 : 2);
         ++side) {
      for (const OffRowPointer& off_row :
           decoder_.off_row_pointers(*change.rowset->layout, images[side])) {
        visit(off_row.pointer, 2 * i + side, change);
      }
    }
  }
}

ValueHistory::Blobs ValueHistory::rewritten_blobs(const Database& database,
                                                  const Transaction& transaction) {
  Blobs blobs;
  ShadowPage scratch;
  const std::span<const FragmentJournal::Entry> entries = transaction.fragments.entries();
  for (size_t first = 0, last = 0; first < entries.size(); first = ++last) {
    while (last + 1 < entries.size() && entries[last + 1].place == entries[first].place) {
      ++last;
    }
    const FragmentJournal::Entry& entry = entries[first];
    const ByteView old = transaction.fragments.old_bytes(entry);
    const ShadowPage* page = database.pages.kept().read(entry.rid().page, scratch);
    const ByteView now = page == nullptr ? ByteView() : page->row(entry.rid().slot);
    const bool rewritten = !old.empty() && !now.empty() && old != now &&
                           record_kind(now) == RecordKind::fragment &&
                           blob_id_of_fragment(old) == blob_id_of_fragment(now);
    // Id 0 stands for a value that cannot be told.
    if (rewritten || (!entry.known && page != nullptr && !page->knows(entry.rid().slot))) {
      Rewritten& blob = blobs[rewritten ? blob_id_of_fragment(old) : 0];
      blob = {entry.table, std::max(blob.lsn, entries[last].lsn)};
    }
  }
  if (!blobs.empty()) {
    for_each_pointer(transaction, [&](ByteView pointer, u64 /*image*/, const Held& change) {
      if (!change.has(Held::hidden)) {
        blobs.erase(blob_id_of_pointer(pointer));
      }
    });
  }
  return blobs;
}

void ValueHistory::search_page(Database& database, Transaction& transaction, Held update, PageId id,
                               Blobs& blobs) {
  ShadowPage scratch;
  const ShadowPage* page = database.read_data_page(id, update.rowset->id, scratch);
  if (page == nullptr) {
    return;
  }
  Whereabouts& whereabouts = whereabouts_[update.rowset->id];
  database.for_each_row(*page, [&](size_t /*slot*/, ByteView row) {
    Lsn changed_at;
    for (const OffRowPointer& off_row : decoder_.off_row_pointers(*update.rowset->layout, row)) {
      const u64 blob = blob_id_of_pointer(off_row.pointer);
      if (remembered_ < memory_limit() / kMemoryPerWhereabouts) {
        remembered_ += whereabouts.pages.insert_or_assign(blob, id).second ? 1 : 0;
      } else {
        whereabouts.is_partial = true;
      }
      if (const auto found = blobs.extract(blob)) {
        changed_at = std::max(changed_at, found.mapped().lsn);
      }
    }
    if (!changed_at.is_null()) {
      Held change = update;
      change.lsn = std::max(change.lsn, changed_at);
      transaction.hold(change, row, row);
    }
  });
}

void ValueHistory::search(Database& database, Transaction& transaction, const TableVersion& version,
                          const Rowset& rowset, Blobs& blobs) {
  // The row has today's layout, so its event must follow the transaction's DDL.
  const auto touched = transaction.tables.find(version.table->id);
  const Held update{.lsn = touched == transaction.tables.end() ? Lsn{} : touched->second.last,
                    .op = Op::update,
                    .flags = Held::not_on_page,
                    .version = &version,
                    .rowset = &rowset};
  const auto is_open = [&] {
    return std::ranges::any_of(
        blobs, [&](const auto& blob) { return blob.second.table == version.table->id; });
  };
  const std::vector<PageId> pages = database.pages_of(rowset.id);
  std::vector<PageId> likely;
  for (const auto& [blob, rewritten] : blobs) {
    const auto& known = whereabouts_[rowset.id].pages;
    if (const auto found = known.find(blob);
        found != known.end() && std::ranges::binary_search(pages, found->second)) {
      likely.push_back(found->second);
    }
  }
  std::ranges::sort(likely);
  for (const PageId id : likely) {
    search_page(database, transaction, update, id, blobs);
  }
  if (!is_open()) {
    return;
  }
  const bool is_partial = whereabouts_[rowset.id].is_partial;
  const Lsn scanned_at = is_partial ? Lsn{} : whereabouts_[rowset.id].scanned_at;
  for (const PageId id : pages) {
    if (is_partial && !is_open()) {
      return;
    }
    if (scanned_at.is_null() || database.pages.kept().lsn_of(id) >= scanned_at) {
      search_page(database, transaction, update, id, blobs);
    }
  }
  whereabouts_[rowset.id].scanned_at = database.pages.position();
}

void ValueHistory::add_unlogged_updates(Database& database, Transaction& transaction) {
  transaction.fragments.sort();
  if (transaction.is_system) {
    return;
  }
  Blobs blobs = rewritten_blobs(database, transaction);
  absl::btree_map<ObjectId, Lsn> tables;
  for (const auto& [blob, rewritten] : blobs) {
    tables[rewritten.table] = std::max(tables[rewritten.table], rewritten.lsn);
  }
  for (const auto& [table, lsn] : tables) {
    const TableVersion* version = database.catalog.committed(table);
    if (version == nullptr || !version->selected) {
      continue;
    }
    transaction.needs_review = true;
    try {
      if (!version->table->unsupported.empty()) {
        throw InputError("{}", refusal(*version->table));
      }
      if (const auto unknown = blobs.find(0);
          unknown != blobs.end() && unknown->second.table == table) {
        throw InputError("a large value was changed in place, and what it held is unknown");
      }
      for (const Rowset& rowset : version->rowsets) {
        search(database, transaction, *version, rowset, blobs);
      }
    } catch (const InputError& error) {
      transaction.hold_fault(lsn, version, error.what());
    }
  }
}

void ValueHistory::index(const Transaction& transaction) {
  mentions_.clear();
  if (transaction.fragments.empty()) {
    return;
  }
  for_each_pointer(transaction, [&](ByteView pointer, u64 image, const Held& change) {
    mentions_.push_back({hash_pointer(pointer), image, change.lsn,
                         change.has(Held::hidden) && change.op != Op::update});
  });
  std::ranges::sort(mentions_, {}, [](const Mention& m) { return std::pair(m.pointer, m.image); });
}

const ValueHistory::Mention* ValueHistory::find(ByteView pointer, u64 image) const {
  return std::ranges::lower_bound(mentions_, std::pair(hash_pointer(pointer), image), {},
                                  [](const Mention& m) { return std::pair(m.pointer, m.image); });
}

Lsn ValueHistory::moment_of_before(ByteView pointer, size_t index) const {
  const Mention* own = find(pointer, 2 * index);
  for (const Mention* at = own;
       own != mentions_.end() && at != mentions_.begin() && at[-1].pointer == own->pointer; --at) {
    if (!at[-1].only_moves) {
      return at[-1].lsn;
    }
  }
  return {};
}

Lsn ValueHistory::moment_of_after(ByteView pointer, size_t index) const {
  const Mention* own = find(pointer, 2 * index + 1);
  if (mentions_.end() - own < 2 || own[1].pointer != own->pointer) {
    return Lsn::max();
  }
  return own->lsn;
}

}  // namespace trnkit
