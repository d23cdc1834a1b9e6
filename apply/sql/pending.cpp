// Netting sorts each table's images by key and then by time, and walks every key's history.
//
// "The last change wins" would be wrong. Within a statement such as SET id = id + 1, a key can get
// its new row before it loses its old one, and a table without a key can hold equal rows. So each
// image that is removed cancels an equal one that was added, or else is one that the target holds.
#include "apply/sql/pending.hpp"

#include <algorithm>

#include <absl/hash/hash.h>
#include <boost/sort/pdqsort/pdqsort.hpp>

#include "apply/columns.hpp"
#include "apply/row_key.hpp"
#include "base/error.hpp"
#include "logparse/rows/neutral_type.hpp"
#include "logparse/rows/value.hpp"

namespace trnkit {
namespace {

constexpr size_t kMostPending = size_t{1} << 31;

bool holds_integers(const Column& column) {
  const Neutral kind = neutral_type(column.type).kind;
  return kind >= Neutral::uint8 && kind <= Neutral::int64 && !column.nullable;
}

bool same_cell(const Cell& a, const Cell& b) {
  return a.state == b.state && (a.state == CellState::null || a.bytes == b.bytes);
}

}  // namespace

class Pending::Netter {
 public:
  // One image of one change. Events order as the changes do, a before image ahead of its after.
  struct Event {
    u64 key;
    u32 table;
    u32 order;

    u32 place() const { return order / 2; }
    size_t side() const { return order % 2; }
  };

  explicit Netter(const Pending& pending) : pending_(pending) {}

  NetChanges net(std::span<Event> events) {
    changes_ = {.table = events[0].table};
    const TableChanges& table = pending_.tables_[changes_.table];
    while (!events.empty()) {
      size_t count = 1;
      while (count < events.size() && events[count].key == events[0].key) {
        ++count;
      }
      if (count > 1 && !table.integer_key) {
        count = gather_equal_keys(events.first(count));
      }
      if (table.key.empty()) {
        count_rows(events.first(count));
      } else {
        follow_key(events.first(count));
      }
      events = events.subspan(count);
    }
    // Hashes scatter what the source wrote together.
    if (!table.integer_key) {
      for (BudgetedArray<u32>* places : {&changes_.removes, &changes_.updates, &changes_.inserts}) {
        boost::sort::pdqsort(places->begin(), places->end());
      }
    }
    return std::move(changes_);
  }

 private:
  // Keys with the same hash can differ. Brings the first one's events to the front.
  size_t gather_equal_keys(std::span<Event> events) const {
    const auto key_of = [&](const Event& event) {
      return pending_.key_bytes(pending_[event.place()], event.side());
    };
    const auto equal = [&, first = key_of(events[0])](const Event& event) {
      return key_of(event) == first;
    };
    if (std::ranges::all_of(events, equal)) {
      return events.size();
    }
    return std::stable_partition(events.begin(), events.end(), equal) - events.begin();
  }

  void count_rows(std::span<const Event> events) {
    i64 balance = 0;
    for (const Event& event : events) {
      balance += event.side() == 1 ? 1 : -1;
    }
    for (const Event& event : events) {
      if (event.side() == 1 ? balance > 0 : balance < 0) {
        (balance > 0 ? changes_.inserts : changes_.removes).push_back(event.place());
        balance += balance > 0 ? -1 : 1;
      }
    }
  }

  void follow_key(std::span<const Event> events) {
    added_.clear();
    std::optional<u32> original;
    for (const Event& event : events) {
      if (event.side() == 1) {
        added_.push_back(event.place());
      } else if (!cancel(event.place(), original.has_value())) {
        // A second one cannot be, unless rows were held back. The target then says what is wrong.
        if (original) {
          changes_.removes.push_back(*original);
        }
        original = event.place();
      }
    }
    if (original && added_.empty()) {
      changes_.removes.push_back(*original);
    }
    for (const u32 place : added_) {
      if (!original) {
        changes_.inserts.push_back(place);
      } else if (!same_bytes(*original, place)) {
        changes_.updates.push_back(place);
      }
      original.reset();
    }
  }

  // Takes back the added row that this change removes. False if it removes the target's.
  bool cancel(u32 place, bool original_is_gone) {
    auto match = added_.begin();
    const bool only_candidate =
        added_.size() == 1 &&
        (original_is_gone || pending_[added_[0]].commit != pending_[place].commit);
    if (!only_candidate) {
      match = std::ranges::find_if(added_, [&](u32 added) { return same_row(place, added); });
    }
    if (match == added_.end()) {
      return false;
    }
    added_.erase(match);
    return true;
  }

  bool same_bytes(u32 removed, u32 added) const {
    const RowImage before = pending_.image(pending_[removed], 0);
    const RowImage after = pending_.image(pending_[added], 1);
    return pending_[removed].layout == pending_[added].layout && before.record == after.record &&
           before.attached == after.attached;
  }

  bool same_row(u32 removed, u32 added) {
    if (same_bytes(removed, added)) {
      return true;
    }
    const auto cells = [&](u32 place, size_t side) {
      return decoders_[side].decode(*pending_[place].layout, pending_.image(pending_[place], side));
    };
    const std::span<const Cell> before = cells(removed, 0);
    const std::span<const Cell> after = cells(added, 1);
    const std::vector<Column>& columns = pending_.tables_[changes_.table].table->columns;
    for (size_t i = 0; i < columns.size(); ++i) {
      if (!describes_event(columns[i]) && !same_cell(before[i], after[i])) {
        return false;
      }
    }
    return true;
  }

  const Pending& pending_;
  NetChanges changes_;
  std::vector<u32> added_;
  RowDecoder decoders_[2];
};

void Pending::add(const ChangeRun& run) {
  if (items_.size() + run.changes.size() >= kMostPending) {
    throw InputError("a transaction has more than {} changes, which is the limit", kMostPending);
  }
  if (schemas_.empty() || schemas_.back() != run.batch->schemas) {
    schemas_.push_back(run.batch->schemas);
  }
  for (const Change& change : run.changes) {
    Item item = {.layout = change.layout,
                 .at = arena_.size(),
                 .commit = run.batch->commits[change.commit].lsn,
                 .table = slot_of(*change.table),
                 .op = change.op};
    u32* size = item.sizes;
    for (const ByteView part : {change.before.record, change.before.attached, change.after.record,
                                change.after.attached}) {
      if (part.size() > ~u32{0}) {
        throw InputError("{} has a row of 4 GB or more", change.table->qualified_name());
      }
      *size++ = part.size();
      arena_.append(part);
    }
    if (item.has(0)) {
      add_key(item, 0, change.before);
    }
    if (item.has(1)) {
      add_key(item, 1, change.after);
    }
    items_.push_back(item);
  }
}

u32 Pending::slot_of(const Table& table) {
  if (!tables_.empty() && tables_[last_slot_].table == &table) [[likely]] {
    return last_slot_;
  }
  const auto [slot, is_new] = slots_.try_emplace(table.id, tables_.size());
  if (is_new) {
    TableChanges added = {.table = &table, .key = row_key(table)};
    added.integer_key = added.key.size() == 1 && holds_integers(table.columns[added.key[0]]);
    for (size_t i = 0; i < table.columns.size(); ++i) {
      if (table.columns[i].identity && holds_integers(table.columns[i])) {
        added.identity = i;
      }
    }
    tables_.push_back(std::move(added));
  }
  return last_slot_ = slot->second;
}

void Pending::add_key(Item& item, size_t side, const RowImage& image) {
  TableChanges& table = tables_[item.table];
  const std::span<const Cell> cells = decoder_.decode(*item.layout, image);
  if (item.op == Op::remove && table.identity) {
    table.highest_identity =
        std::max(table.highest_identity, read_integer(cells[*table.identity].bytes));
  }
  if (table.integer_key) {
    item.keys[side] = static_cast<u64>(read_integer(cells[table.key[0]].bytes)) ^ u64 { 1 } << 63;
    return;
  }
  const size_t start = arena_.size();
  const size_t count = table.key.empty() ? cells.size() : table.key.size();
  for (size_t i = 0; i < count; ++i) {
    const Cell& cell = cells[table.key.empty() ? i : table.key[i]];
    const bool is_null = cell.state == CellState::null;
    arena_.append_value(is_null ? ~u32{0} : static_cast<u32>(cell.bytes.size()));
    arena_.append(is_null ? ByteView() : cell.bytes);
  }
  item.key_sizes[side] = arena_.size() - start;
  item.keys[side] = absl::HashOf(arena_.chars().substr(start));
}

void Pending::clear() {
  items_.clear();
  arena_.clear();
  tables_.clear();
  slots_.clear();
  schemas_.clear();
}

RowImage Pending::image(const Item& item, size_t side) const {
  const u8* at = arena_.data() + item.at + (side == 0 ? 0 : u64{item.sizes[0]} + item.sizes[1]);
  const u32* sizes = item.sizes + 2 * side;
  return {{at, sizes[0]}, {at + sizes[0], sizes[1]}};
}

ByteView Pending::key_bytes(const Item& item, size_t side) const {
  return {image(item, 1).attached.end() + (side == 0 ? 0 : item.key_sizes[0]),
          item.key_sizes[side]};
}

bool Pending::changes_key(const Item& item) const {
  return item.keys[0] != item.keys[1] || key_bytes(item, 0) != key_bytes(item, 1);
}

std::vector<NetChanges> Pending::net(size_t first, size_t end) const {
  using Event = Netter::Event;
  BudgetedArray<Event> events;
  for (size_t place = first; place < end; ++place) {
    for (const size_t side : {0, 1}) {
      if (items_[place].has(side)) {
        events.push_back(
            {items_[place].keys[side], items_[place].table, static_cast<u32>(2 * place + side)});
      }
    }
  }
  boost::sort::pdqsort_branchless(events.begin(), events.end(), [](const Event& a, const Event& b) {
    const auto rank = [](const Event& event) {
      return u128{event.table} << 96 | u128{event.key} << 32 | event.order;
    };
    return rank(a) < rank(b);
  });
  std::vector<NetChanges> result;
  Netter netter(*this);
  for (Event* start = events.begin(); start != events.end();) {
    Event* stop = std::partition_point(
        start, events.end(), [&](const Event& event) { return event.table == start->table; });
    result.push_back(netter.net({start, stop}));
    start = stop;
  }
  return result;
}

}  // namespace trnkit
