#include "testdata/server/table.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "logparse/catalog/system_tables.hpp"

namespace trnkit::testdata {
namespace {

constexpr u16 kUserIdTop = 256;

std::vector<size_t> positions_in(const Shape& shape, const std::vector<std::string>& names) {
  std::vector<size_t> positions;
  positions.reserve(names.size());
  for (const std::string& name : names) {
    positions.push_back(shape.position_of(name));
  }
  return positions;
}

PhysicalColumn key_column_at(const Shape& shape, size_t position, size_t ordinal) {
  const Shape::Attribute& column = shape.columns[position];
  return {.id = column.id,
          .type = column.type,
          .nullable = column.nullable,
          .key_ordinal = static_cast<i16>(ordinal),
          .source = position};
}

// The clustering key and its uniquifier, which is always the first variable column.
void add_clustering_columns(Layout& layout, const Shape& shape) {
  const std::vector<size_t>& key = shape.clustering.columns;
  if (!shape.is_heap() && !shape.clustering.unique) {
    layout.add({.id = PhysicalColumn::kUniquifier,
                .type = parse_type("int"),
                .nullable = false,
                .key_ordinal = static_cast<i16>(key.size() + 1)});
  }
  for (size_t i = 0; i < key.size(); ++i) {
    layout.add(key_column_at(shape, key[i], i + 1));
  }
}

void relink_columns(Layout& layout, const std::vector<i32>& ids) {
  for (PhysicalColumn& column : layout.columns) {
    const auto found = std::ranges::find(ids, column.id);
    column.source = found == ids.end() ? std::nullopt : std::optional<size_t>(found - ids.begin());
  }
}

}  // namespace

size_t Shape::position_of(const std::string& column) const {
  const auto found = std::ranges::find(columns, column, &Attribute::name);
  if (found == columns.end()) {
    throw Error("{}.{} has no column {}", schema, name, column);
  }
  return found - columns.begin();
}

std::string Shape::to_json(const Row& row) const {
  std::string out = "{";
  for (size_t i = 0; i < columns.size(); ++i) {
    append_json_string(out, columns[i].name);
    out += ':';
    append_json_value(out, columns[i].type, row[i]);
    out += i + 1 < columns.size() ? ',' : '}';
  }
  return out;
}

std::vector<Unit*> Rowset::units() const {
  std::vector<Unit*> all{in_row, large, overflow};
  std::erase(all, nullptr);
  return all;
}

void TableState::reshape() {
  auto next = std::make_shared<Shape>();
  const size_t dot = def.name.find('.');
  next->schema = def.name.substr(0, dot);
  next->name = def.name.substr(dot + 1);
  for (size_t i = 0; i < def.columns.size(); ++i) {
    ColumnDef& column = def.columns[i];
    column.nullable &= !std::ranges::contains(def.key, column.name);
    next->columns.push_back(
        {column_ids[i], column.name, parse_type(column.type, column.collation), column.nullable});
  }
  const Shape::Ordering key{key_name, positions_in(*next, def.key), true, true};
  if (!def.clustered_on.empty()) {
    next->clustering = {"CX", positions_in(*next, def.clustered_on)};
  } else if (!def.heap) {
    next->clustering = key;
  }
  if (!def.key.empty() && !next->clustering.primary) {
    next->secondary.push_back(key);
  }
  for (const IndexDef& index : def.indexes) {
    next->secondary.push_back({index.name, positions_in(*next, index.columns), index.unique});
  }
  add_clustering_columns(next->label, *next);
  shape = next;
  for (Partition& partition : partitions) {
    relink_columns(partition.data.layout, column_ids);
    for (Rowset& index : partition.indexes) {
      relink_columns(index.layout, column_ids);
    }
  }
}

size_t TableState::partition_of(const Row& row) const {
  const std::vector<i64>& boundaries = def.partition_boundaries;
  if (boundaries.empty() || row[0].is_null) {
    return 0;
  }
  return std::ranges::upper_bound(boundaries, std::stoll(row[0].text)) - boundaries.begin();
}

PhysicalColumn physical_column_at(const TableState& table, size_t position) {
  const std::vector<size_t>& key = table.shape->clustering.columns;
  const size_t ordinal = std::ranges::find(key, position) - key.begin() + 1;
  PhysicalColumn column = key_column_at(*table.shape, position, ordinal > key.size() ? 0 : ordinal);
  column.sparse = table.def.columns[position].sparse;
  return column;
}

Unit& RowsetFactory::make_unit(const TableState& table, const Rowset& rowset, u8 type) {
  const bool in_row = type == sys::allocunits::kInRow;
  return units_.emplace_back(Unit{.id = table.is_system && in_row
                                            ? AllocationUnitId{static_cast<u64>(rowset.id)}
                                            : allocation_unit_id(kUserIdTop, next_unit_++),
                                  .type = type,
                                  .rowset = rowset.id,
                                  .object = table.id,
                                  .context = in_row ? Context::heap : Context::text_mix});
}

Rowset RowsetFactory::make(const TableState& table, i32 index, Layout layout) {
  const bool is_storage_level = table.id <= sys::allocunits::kObject;
  const AllocationUnitId id =
      table.is_system ? allocation_unit_id(is_storage_level ? 0 : 1, static_cast<u32>(table.id))
                      : allocation_unit_id(kUserIdTop, next_rowset_++);
  Rowset rowset{RowsetId{static_cast<u64>(id)}, index, std::move(layout)};
  rowset.in_row = &make_unit(table, rowset, sys::allocunits::kInRow);
  rowset.in_row->fixed_length = rowset.layout.fixed_length();
  return rowset;
}

Rowset RowsetFactory::make_data(const TableState& table, RowCompression compression) {
  const Shape& shape = *table.shape;
  Layout layout(compression != RowCompression::none ? Layout::Form::compressed
                : table.def.vardecimal              ? Layout::Form::vardecimal
                                                    : Layout::Form::plain);
  if (!table.is_system) {
    add_clustering_columns(layout, shape);
  }
  for (size_t position = 0; position < shape.columns.size(); ++position) {
    const PhysicalColumn column = physical_column_at(table, position);
    if (column.sparse && compression != RowCompression::none) {
      throw Error("{} cannot be both sparse and compressed", table.def.name);
    }
    if (column.key_ordinal == 0 || table.is_system) {
      layout.add(column);
    }
  }
  Rowset rowset = make(table, shape.is_heap() ? 0 : 1, std::move(layout));
  rowset.compression = compression;
  rowset.in_row->context = shape.is_heap() ? Context::heap : Context::clustered;
  rowset.in_row->label_fixed_length = shape.label.fixed_length();
  rowset.in_row->page_compressed = compression == RowCompression::page;
  complete(table, rowset);
  return rowset;
}

Rowset RowsetFactory::make_index(const TableState& table, size_t secondary) {
  const Shape& shape = *table.shape;
  Layout layout(Layout::Form::index);
  for (const size_t position : shape.secondary[secondary].columns) {
    layout.add(key_column_at(shape, position, layout.columns.size() + 1));
  }
  add_clustering_columns(layout, shape);
  if (shape.is_heap()) {
    layout.add({.id = PhysicalColumn::kRowAddress, .type = parse_type("binary(8)")});
  }
  Rowset rowset = make(table, static_cast<i32>(secondary + 2), std::move(layout));
  rowset.in_row->context = Context::index_leaf;
  rowset.in_row->label_fixed_length = rowset.in_row->fixed_length;
  return rowset;
}

void RowsetFactory::complete(const TableState& table, Rowset& rowset) {
  size_t most_bytes = 0;
  for (const Shape::Attribute& column : table.shape->columns) {
    const bool large = column.type.length == ColumnType::kMax || has_text_pointer(column.type);
    if (large && rowset.large == nullptr) {
      rowset.large = &make_unit(table, rowset, sys::allocunits::kLargeValues);
    }
    most_bytes += 3 + (large ? 8000 : column.type.length);
  }
  if (most_bytes > 7000 && rowset.overflow == nullptr) {
    rowset.overflow = &make_unit(table, rowset, sys::allocunits::kRowOverflow);
  }
}

}  // namespace trnkit::testdata
