#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "format/row.hpp"
#include "testdata/server/table.hpp"

namespace trnkit::testdata {
namespace {

// This leaves room for a version tag, its trailer and a pointer back to a stub.
constexpr size_t kMostRecordBytes = 8030;
constexpr size_t kMostInRowValue = 8000;
constexpr size_t kLeastWorthPushing = 25;

OffRowValue* off_row_value_of(RowPlace& place, const PhysicalColumn& column) {
  const auto found = std::ranges::find(place.off_row, column.number, &OffRowValue::physical_column);
  return found == place.off_row.end() ? nullptr : &*found;
}

StoredCell stored_cell(const PhysicalColumn& column, const Row& row, const RowPlace& place) {
  if (column.id == PhysicalColumn::kUniquifier) {
    return {place.uniquifier == 0 ? Bytes() : bytes_of(place.uniquifier), false};
  }
  if (column.id == PhysicalColumn::kRowAddress) {
    return {bytes_of(place.home), false};
  }
  if (!column.source || row[*column.source].is_null) {
    return {};
  }
  return {encode_plain(column.type, row[*column.source].text), false};
}

// Gives the index record and its sort key.
KeyedRecord index_record(const Layout& layout, const Row& row, const RowPlace& place) {
  absl::InlinedVector<StoredCell, 4> cells;
  KeyedRecord entry;
  for (const PhysicalColumn& column : layout.columns) {
    const StoredCell& cell = cells.emplace_back(stored_cell(column, row, place));
    if (column.id != PhysicalColumn::kUniquifier) {
      entry.key += cell.is_null ? '\0' : '\1';
      if (!cell.is_null) {
        append_sort_key(entry.key, column.type, cell.bytes);
      }
    }
  }
  if (place.uniquifier != 0) {
    append<u32>(entry.key, std::byteswap(place.uniquifier));
  }
  entry.record = layout.encode(cells);
  return entry;
}

}  // namespace

RowWriter::RowWriter(Space& space, Xact& xact, const TableState& table)
    : logging{.replicated = table.def.cdc,
              .style = table.def.cdc     ? UpdateStyle::whole_row
                       : table.is_system ? UpdateStyle::one_fragment
                                         : UpdateStyle::fragments},
      space_(space),
      xact_(xact),
      table_(table) {}

KeyedRecord RowWriter::key_of(const Row& row, const RowPlace& place) const {
  KeyedRecord keyed = index_record(table_.shape->label, row, place);
  keyed.label = std::exchange(keyed.record, {});
  return keyed;
}

KeyedRecord RowWriter::index_entry(const Rowset& index, const Row& row,
                                   const RowPlace& place) const {
  KeyedRecord entry = index_record(index.layout, row, place);
  entry.record.resize(std::max(entry.record.size(), plain_row::kLeastSpace));
  return entry;
}

void RowWriter::push_off_row(const Rowset& rowset, size_t column, StoredCell& cell,
                             RowPlace& place) {
  const ColumnType& type = rowset.layout.columns[column].type;
  const PointerForm form = has_text_pointer(type)            ? PointerForm::text_pointer
                           : type.length == ColumnType::kMax ? PointerForm::inline_root
                                                             : PointerForm::row_overflow;
  Unit& unit = form == PointerForm::row_overflow ? *rowset.overflow : *rowset.large;
  OffRowValue& value =
      place.off_row.emplace_back(store_off_row(space_, xact_, unit, form, cell.bytes));
  value.physical_column = rowset.layout.columns[column].number;
  cell = {value.pointer, false, true};
}

Bytes RowWriter::encode(const Rowset& rowset, const Row& row, RowPlace& place, RowEvent event) {
  const std::vector<PhysicalColumn>& columns = rowset.layout.columns;
  absl::InlinedVector<StoredCell, 8> cells(columns.size());
  for (size_t i = 0; i < columns.size(); ++i) {
    const OffRowValue* kept = columns[i].dropped ? nullptr : off_row_value_of(place, columns[i]);
    cells[i] = kept != nullptr ? StoredCell{kept->pointer, false, true}
                               : stored_cell(columns[i], row, place);
    if (kept == nullptr && !cells[i].is_null &&
        (has_text_pointer(columns[i].type) || cells[i].bytes.size() > kMostInRowValue)) {
      push_off_row(rowset, i, cells[i], place);
    }
  }
  const auto pushable_bytes = [&](size_t i) {
    const bool stays = cells[i].is_pointer || columns[i].key_ordinal != 0 || columns[i].sparse ||
                       fixed_width(columns[i].type) != 0;
    return stays ? 0 : cells[i].bytes.size();
  };
  const auto is_far_too_long = [&] {
    return std::accumulate(cells.begin(), cells.end(), size_t{0}, [](size_t sum, const auto& cell) {
             return sum + cell.bytes.size();
           }) > 2 * kPageSize;
  };
  Bytes record;
  while (is_far_too_long() || (record = rowset.layout.encode(cells)).size() > kMostRecordBytes) {
    size_t longest = 0;
    for (size_t i = 0; i < columns.size(); ++i) {
      longest = pushable_bytes(i) > pushable_bytes(longest) ? i : longest;
    }
    if (pushable_bytes(longest) < kLeastWorthPushing) {
      throw Error("a row of {} is too long for a page", table_.def.name);
    }
    push_off_row(rowset, longest, cells[longest], place);
  }
  const ServerOptions& options = space_.journal.options;
  if (!table_.is_system && (options.row_versioning || options.accelerated_recovery)) {
    const u8 flag =
        is_compressed(record) ? compressed_row::kHasVersionTag : plain_row::kHasVersionTag;
    record[0] = static_cast<char>(record[0] | flag);
    record += version_tag_for(options, xact_, event);
  }
  record.resize(std::max(record.size(), plain_row::kLeastSpace));
  return record;
}

Lsn RowWriter::insert(const Row& row, RowPlace& place) {
  place = {.partition = table_.partition_of(row)};
  const Rowset& rowset = table_.partitions[place.partition].data;
  Lsn lsn;
  if (table_.shape->is_heap()) {
    const Bytes record = encode(rowset, row, place, RowEvent::insert);
    place.home = Heap(space_, *rowset.in_row).insert(xact_, record, logging);
    lsn = xact_.last;
  } else {
    const BTree tree(space_, *rowset.in_row);
    KeyedRecord keyed = key_of(row, place);
    if (!table_.shape->clustering.unique && tree.find(keyed.key).found) {
      place.uniquifier = space_.next_uniquifier++;
      keyed = key_of(row, place);
    }
    keyed.record = encode(rowset, row, place, RowEvent::insert);
    lsn = tree.insert(xact_, keyed, logging);
  }
  add_index_entries(row, place);
  return lsn;
}

void RowWriter::add_index_entries(const Row& row, const RowPlace& place) {
  for (const Rowset& index : table_.partitions[place.partition].indexes) {
    BTree(space_, *index.in_row).insert(xact_, index_entry(index, row, place), {});
  }
}

Lsn RowWriter::remove(const Row& row, const RowPlace& place) {
  const Partition& partition = table_.partitions[place.partition];
  for (const OffRowValue& value : place.off_row) {
    free_off_row(space_, xact_, value);
  }
  Unit& unit = *partition.data.in_row;
  const Lsn lsn = table_.shape->is_heap()
                      ? Heap(space_, unit).remove(xact_, place.home, logging)
                      : BTree(space_, unit).remove(xact_, key_of(row, place).key, logging);
  for (const Rowset& index : partition.indexes) {
    BTree(space_, *index.in_row).remove(xact_, index_entry(index, row, place).key, {});
  }
  return lsn;
}

bool RowWriter::must_move(const Row& before, const Row& after) const {
  return table_.partition_of(before) != table_.partition_of(after) ||
         std::ranges::any_of(table_.shape->clustering.columns,
                             [&](size_t column) { return before[column] != after[column]; });
}

Lsn RowWriter::update(const Row& before, const Row& after, RowPlace& place) {
  const Partition& partition = table_.partitions[place.partition];
  std::erase_if(place.off_row, [&](const OffRowValue& value) {
    const auto source = partition.data.layout.columns[value.physical_column - 1].source;
    const bool changes = source && before[*source] != after[*source];
    if (changes) {
      free_off_row(space_, xact_, value);
    }
    return changes;
  });
  const Lsn lsn = rewrite(after, place);
  for (const Rowset& index : partition.indexes) {
    const KeyedRecord old_entry = index_entry(index, before, place);
    const KeyedRecord new_entry = index_entry(index, after, place);
    if (old_entry.key != new_entry.key) {
      BTree(space_, *index.in_row).remove(xact_, old_entry.key, {});
      BTree(space_, *index.in_row).insert(xact_, new_entry, {});
    }
  }
  return lsn;
}

Lsn RowWriter::rewrite(const Row& row, RowPlace& place) {
  const Rowset& rowset = table_.partitions[place.partition].data;
  const Bytes record = encode(rowset, row, place, RowEvent::update);
  return table_.shape->is_heap()
             ? Heap(space_, *rowset.in_row).update(xact_, place.home, record, logging)
             : BTree(space_, *rowset.in_row).update(xact_, key_of(row, place).key, record, logging);
}

void RowWriter::fill(const Rowset& rowset, const std::vector<ModelRow*>& rows, Filling filling) {
  std::vector<KeyedRecord> records;
  for (ModelRow* row : rows) {
    records.push_back(key_of(*row->values, row->place));
    records.back().record = encode(rowset, *row->values, row->place, RowEvent::insert);
  }
  const bool logged = filling != Filling::unlogged;
  if (table_.shape->is_heap()) {
    const std::vector<Rid> homes = Heap(space_, *rowset.in_row).load(xact_, records, logged);
    for (size_t i = 0; i < rows.size(); ++i) {
      rows[i]->place.home = homes[i];
    }
    return;
  }
  std::ranges::sort(records, {}, &KeyedRecord::key);
  if (std::ranges::adjacent_find(records, {}, &KeyedRecord::key) != records.end()) {
    throw Error("two rows of {} have the same key", table_.def.name);
  }
  const BTree tree(space_, *rowset.in_row);
  if (filling != Filling::row_by_row) {
    tree.build(xact_, std::move(records), logged);
    return;
  }
  for (const KeyedRecord& record : records) {
    tree.insert(xact_, record, {});
  }
}

}  // namespace trnkit::testdata
