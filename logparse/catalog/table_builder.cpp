#include "logparse/catalog/table_builder.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "logparse/catalog/physical_columns.hpp"
#include "logparse/rows/value.hpp"

namespace trnkit {
namespace {

std::string schema_name(const SystemRows& rows, i32 id) {
  const std::vector<ByteView> found = rows.about(sys::clsobjs::kObject, id);
  if (found.empty()) {
    return id == 1 ? "dbo" : fmt::format("schema_{}", id);
  }
  return name_in(found.front());
}

ColumnType type_in(ByteView column) {
  namespace layout = sys::colpars;
  ColumnType type{SqlType{column[layout::kType]}, column[layout::kLength],
                  column[layout::kPrecision], column[layout::kScale], column[layout::kCollation]};
  const i32 user_type = column[layout::kUserType];
  if (type.id == SqlType::varbinary && user_type == layout::kVectorType) {
    type.id = SqlType::vector;
  } else if (type.id == SqlType::clr && user_type == layout::kHierarchyidType) {
    type.id = SqlType::hierarchyid;
  } else if (type.id == SqlType::clr && user_type == layout::kGeometryType) {
    type.id = SqlType::geometry;
  } else if (type.id == SqlType::clr && user_type == layout::kGeographyType) {
    type.id = SqlType::geography;
  }
  return type;
}

// Definitions are kept in UTF-8, or in UTF-16, and a default's starts with a bracket.
std::string default_expression(const SystemRows& rows, ObjectId constraint) {
  constexpr ColumnType kUtf8Text{SqlType::varchar, ColumnType::kMax, 0, 0, 0x80};
  for (const ByteView row : rows.about(sys::objvalues::kObject, constraint)) {
    const ByteView text = variable_column(row, 2);
    if (row[sys::objvalues::kClass] == sys::objvalues::kDefinitionClass && text.size() >= 2) {
      return text[1] == 0 ? utf16_to_utf8(text) : to_text(kUtf8Text, text);
    }
  }
  return {};
}

std::string column_name(const SystemRows& rows, ObjectId table, i32 id) {
  for (const ByteView row : rows.about(sys::colpars::kObject, table)) {
    if (row[sys::colpars::kColumn] == id) {
      return name_in(row);
    }
  }
  return {};
}

ForeignKey foreign_key_in(const SystemRows& rows, ByteView constraint) {
  namespace refs = sys::singleobjrefs;
  const u32 status = constraint[sys::schobjs::kStatus];
  ForeignKey key{.name = name_in(constraint)};
  key.on_delete = static_cast<ForeignKey::Action>(status >> sys::schobjs::kDeleteActionShift & 3);
  key.on_update = static_cast<ForeignKey::Action>(status >> sys::schobjs::kUpdateActionShift & 3);
  for (const ByteView link : rows.about(refs::kObject, constraint[sys::schobjs::kId])) {
    const ObjectId table = link[refs::kReferenced];
    const i32 column = link[refs::kReferencedSubId];
    if (link[refs::kClass] == refs::kOwnColumnClass) {
      key.columns.push_back(column_name(rows, table, column));
    } else if (link[refs::kClass] == refs::kReferencedColumnClass) {
      key.referenced_columns.push_back(column_name(rows, table, column));
      key.referenced_column_ids.push_back(column);
    } else if (const ByteView target = rows.object(table); !target.empty()) {
      key.referenced_id = table;
      key.referenced_schema = schema_name(rows, target[sys::schobjs::kSchema]);
      key.referenced_table = name_in(target);
    }
  }
  return key;
}

// A sql_variant can hold a decimal in fewer bytes than its column does.
std::string plain_default(const ColumnType& type, ByteView variant) {
  std::string value(read_variant(variant).bytes.chars());
  if (type.id == SqlType::decimal || type.id == SqlType::numeric) {
    value.resize(std::max<i16>(type.length, 0));
  }
  return value;
}

class TableBuilder {
 public:
  TableBuilder(const SystemRows& rows, ByteView object) : rows_(rows), table_(result_.table) {
    table_ = name_table(rows, object);
    result_.shipped_by_microsoft =
        (object[sys::schobjs::kStatus] & sys::schobjs::kShippedByMicrosoft) != 0;
    if (has_field(object, sys::schobjs::kStatus2) &&
        (object[sys::schobjs::kStatus2] & sys::schobjs::kMemoryOptimized) != 0) {
      refuse_storage("it is memory-optimized");
    }
  }

  TableDescription build() && {
    try {
      const std::vector<ByteView> rowsets = active_rowsets(rows_, table_.id);
      add_columns(rowsets);
      add_indexes();
      for (const ByteView constraint : rows_.foreign_keys_of(table_.id)) {
        table_.foreign_keys.push_back(foreign_key_in(rows_, constraint));
      }
      for (const ByteView rowset : rowsets) {
        add_rowset(rowset);
      }
      if (rowsets.empty() || table_.columns.empty()) {
        refuse("the catalog has no storage for it");
      }
    } catch (const InputError& error) {
      refuse(fmt::format("its catalog rows are damaged ({})", error.what()));
    }
    return std::move(result_);
  }

 private:
  void refuse(const std::string& reason) {
    if (table_.unsupported.empty()) {
      table_.unsupported = reason;
    }
  }

  void refuse_storage(const std::string& reason) {
    table_.unsupported = reason;
    result_.opaque = true;
  }

  std::optional<size_t> place_of(i32 column_id) const {
    const auto found = std::ranges::lower_bound(table_.columns, column_id, {}, &Column::id);
    if (found == table_.columns.end() || found->id != column_id) {
      return std::nullopt;
    }
    return found - table_.columns.begin();
  }

  Column column_in(ByteView row) const {
    namespace layout = sys::colpars;
    const u32 status = row[layout::kStatus];
    Column column{.name = name_in(row), .id = row[layout::kColumn], .type = type_in(row)};
    column.nullable = (status & layout::kNotNull) == 0;
    column.identity = (status & layout::kIdentity) != 0;
    column.computed = (status & layout::kComputed) != 0;
    column.generated = (status & layout::kPeriod) != 0;
    if (row[layout::kDefault] != ObjectId{}) {
      column.default_expression = default_expression(rows_, row[layout::kDefault]);
    }
    if (row[layout::kUserType] >= layout::kFirstAliasType) {
      for (const ByteView alias : rows_.about(sys::scalartypes::kObject, row[layout::kUserType])) {
        column.alias = name_in(alias);
      }
    }
    return column;
  }

  void add_columns(const std::vector<ByteView>& rowsets) {
    std::vector<PhysicalColumn> stored;
    if (!rowsets.empty()) {
      stored = physical_columns(rows_, rowsets.front()[sys::rowsets::kId]);
    }
    for (const ByteView row : rows_.about(sys::colpars::kObject, table_.id)) {
      const u32 status = row[sys::colpars::kStatus];
      Column column = column_in(row);
      const bool is_unstored =
          (status & sys::colpars::kColumnSet) != 0 ||
          (column.computed && std::ranges::none_of(stored, [&](const PhysicalColumn& physical) {
             return physical.column == column.id && !physical.dropped;
           }));
      if ((status & sys::colpars::kFilestream) != 0) {
        refuse_storage(fmt::format("column {} is FILESTREAM data", column.name));
      }
      (is_unstored ? table_.unstored : table_.columns).push_back(std::move(column));
    }
    mark_protected_columns();
    for (const Column& column : table_.columns) {
      if (const std::string why = why_unsupported(column.type); !why.empty()) {
        refuse(fmt::format("column {}: {}", column.name, why));
      }
    }
  }

  void mark_protected_columns() {
    namespace layout = sys::objvalues;
    for (const ByteView row : rows_.about(layout::kObject, table_.id)) {
      const std::optional<size_t> place = place_of(row[layout::kSubId]);
      if (!place) {
        continue;
      }
      Column& column = table_.columns[*place];
      if (row[layout::kClass] == layout::kMaskClass) {
        column.masked = true;
      } else if (row[layout::kClass] == layout::kEncryptionClass) {
        constexpr i16 kLongestInRow = 8000;
        column.encrypted = true;
        column.type = {SqlType::varbinary,
                       is_large(column.type) ? ColumnType::kMax : kLongestInRow};
      }
    }
  }

  // Empty if a part is no stored column.
  std::vector<Index::Part> parts_of_index(i32 index) const {
    std::map<u8, Index::Part> by_ordinal;
    for (const ByteView row : rows_.about(sys::iscols::kObject, table_.id)) {
      if (row[sys::iscols::kIndex] != index) {
        continue;
      }
      const std::optional<size_t> place = place_of(row[sys::iscols::kColumn]);
      if (!place) {
        return {};
      }
      by_ordinal[row[sys::iscols::kKeyOrdinal]] = {
          *place, (row[sys::iscols::kStatus] & sys::iscols::kDescending) != 0};
    }
    std::vector<Index::Part> parts;
    parts.reserve(by_ordinal.size());
    for (const auto& [ordinal, part] : by_ordinal) {
      parts.push_back(part);
    }
    return parts;
  }

  void add_indexes() {
    namespace layout = sys::idxstats;
    for (const ByteView row : rows_.about(layout::kObject, table_.id)) {
      const u32 status = row[layout::kStatus];
      const u8 type = row[layout::kType];
      if (type == layout::kClusteredColumnstore) {
        refuse_storage("it is a clustered columnstore");
      } else if (type == layout::kHash) {
        refuse_storage("it is memory-optimized");
      }
      if ((type != layout::kClustered && type != layout::kNonclustered) ||
          (status & (layout::kDisabled | layout::kHypothetical)) != 0) {
        continue;
      }
      Index index{name_in(row),
                  parts_of_index(row[layout::kIndex]),
                  (status & layout::kPrimaryKey) != 0,
                  (status & layout::kUnique) != 0,
                  type == layout::kClustered,
                  (status & layout::kFiltered) != 0};
      for (size_t i = 0; index.primary && i < index.parts.size(); ++i) {
        table_.key.push_back(index.parts[i].column);
      }
      if (!index.parts.empty()) {
        table_.indexes.push_back(std::move(index));
      }
    }
  }

  void place_column(const PhysicalColumn& physical, Column& column, StoredColumn& stored) {
    stored = {column.type, physical.offset, physical.null_bit, physical.bit_position,
              static_cast<u16>(physical.sparse ? physical.id : 0)};
    if (!physical.stored_default.empty()) {
      stored.stored_default = plain_default(column.type, physical.stored_default);
      column.stored_default = stored.stored_default;
    } else if (physical.has_stored_default && !column.nullable) {
      refuse(fmt::format("the stored default of column {} is not in the catalog", column.name));
    }
  }

  void add_rowset(ByteView row) {
    if (has_field(row, sys::rowsets::kCompression) &&
        row[sys::rowsets::kCompression] > sys::rowsets::kPageCompression) {
      refuse_storage("it is a clustered columnstore");
    }
    Rowset rowset{.id = row[sys::rowsets::kId]};
    rowset.columns.resize(table_.columns.size());
    std::map<i16, std::optional<size_t>> key;
    for (const PhysicalColumn& physical : physical_columns(rows_, rowset.id)) {
      rowset.physical_columns = std::max<size_t>(rowset.physical_columns, physical.null_bit);
      rowset.has_sparse_vector = rowset.has_sparse_vector || physical.sparse;
      if (physical.dropped) {
        continue;
      }
      const std::optional<size_t> place = place_of(physical.column);
      if (place) {
        place_column(physical, table_.columns[*place], rowset.columns[*place]);
      } else if (physical.column != 0) {
        ++rowset.unclaimed_columns;
      }
      if (physical.key_ordinal > 0) {
        key[physical.key_ordinal] = place;
      }
    }
    for (const auto& [ordinal, place] : key) {
      rowset.clustering_key.push_back(place);
    }
    for (size_t i = 0; i < rowset.columns.size(); ++i) {
      if (rowset.columns[i].offset == 0 && rowset.columns[i].sparse_id == 0) {
        refuse(fmt::format("the catalog has no storage for column {}", table_.columns[i].name));
      }
    }
    rowset.has_off_row_storage = rows_.about(sys::allocunits::kObject, rowset.id).size() > 1;
    result_.rowsets.push_back(std::move(rowset));
  }

  const SystemRows& rows_;
  TableDescription result_;
  Table& table_;
};

}  // namespace

Table name_table(const SystemRows& rows, ByteView object) {
  return {object[sys::schobjs::kId], schema_name(rows, object[sys::schobjs::kSchema]),
          name_in(object)};
}

std::vector<ByteView> active_rowsets(const SystemRows& rows, ObjectId id) {
  namespace layout = sys::rowsets;
  std::vector<ByteView> active;
  std::vector<i32> partitions;
  for (const ByteView row : rows.about(layout::kObject, id)) {
    if (row[layout::kOwnerType] != layout::kOwnedByIndex || row[layout::kIndex] > 1 ||
        (row[layout::kStatus] & layout::kBeingBuilt) != 0) {
      continue;
    }
    // Ids rise with time. A build that has finished its copy leaves both for a moment.
    const bool replaces_older =
        !active.empty() && (row[layout::kIndex] != active.front()[layout::kIndex] ||
                            std::ranges::contains(partitions, row[layout::kPartition]));
    if (!replaces_older) {
      active.push_back(row);
      partitions.push_back(row[layout::kPartition]);
    }
  }
  return active;
}

std::optional<TableDescription> describe_table(const SystemRows& rows, ObjectId id) {
  const ByteView object = rows.object(id);
  if (object.empty() || object[sys::schobjs::kType] != sys::schobjs::kUserTable) {
    return std::nullopt;
  }
  return TableBuilder(rows, object).build();
}

}  // namespace trnkit
