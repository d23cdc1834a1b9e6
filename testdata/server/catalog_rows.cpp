// The rows of the system tables that describe a table, and those that every database starts with.
#include <algorithm>

#include "logparse/catalog/system_tables.hpp"
#include "testdata/server/system_catalog.hpp"

namespace trnkit::testdata {
namespace {

constexpr u32 kUsualRowsetStatus = 0x40246;
constexpr u32 kTrackedRowset = 0x18;
constexpr u32 kTrackedColumn = 0x5;
constexpr u32 kTrackedByCdc = 0x01000000;

template <class Id>
i64 number_of(Id id) {
  return static_cast<i64>(id);
}

i32 user_type_of(const ColumnType& type) {
  switch (type.id) {
    case SqlType::hierarchyid:
      return sys::colpars::kHierarchyidType;
    case SqlType::geometry:
      return sys::colpars::kGeometryType;
    case SqlType::geography:
      return sys::colpars::kGeographyType;
    case SqlType::vector:
      return sys::colpars::kVectorType;
    default:
      return storage_type(type);
  }
}

i32 type_info_of(const ColumnType& type) {
  const auto stored = static_cast<SqlType>(storage_type(type));
  const i32 id = static_cast<i32>(stored == SqlType::clr ? SqlType::varbinary : stored);
  if (is_decimal(type)) {
    return id | type.precision << 8 | type.scale << 16;
  }
  if (stored >= SqlType::time && stored <= SqlType::datetimeoffset) {
    return id | type.scale << 8;
  }
  const bool has_length =
      fixed_width(type) == 0 || type.collation != 0 || stored == SqlType::binary;
  return id | (has_length ? std::max<i16>(type.length, 0) << 8 : 0);
}

u32 physical_status_of(const PhysicalColumn& column) {
  using namespace sys::rscols;
  return (column.dropped ? kDropped : 0) | (column.nullable ? 0 : kNotNull) |
         (column.id == PhysicalColumn::kUniquifier ? kUniquifier : 0) |
         (column.sparse ? kSparse : 0) | (column.stored_default.is_null ? 0 : kHasStoredDefault);
}

}  // namespace

void SystemCatalog::describe_builtins(CatalogRows& rows) const {
  for (const auto& [name, id] : schemas_) {
    add(rows, sys::clsobjs::kObject,
        {sys::clsobjs::kSchemaClass, id, name, 0, "  ", 0, now(), now()});
  }
  add(rows, sys::owners::kObject, {1, "dbo", "S", "\x01", nullptr, "dbo", 0, now(), now()});
  for (const std::string& name : type_names()) {
    const ColumnType type = parse_type(name);
    add(rows, sys::scalartypes::kObject,
        {user_type_of(type), schemas_.at("sys"), name == "rowversion" ? "timestamp" : name,
         storage_type(type), type.length, type.precision, type.scale, type.collation, 0, now(),
         now(), 0, 0});
  }
}

void SystemCatalog::describe(const TableState& table, CatalogRows& rows) const {
  if (!table.exists) {
    return;
  }
  describe_objects(table, rows);
  describe_columns(table, rows);
  const Shape& shape = *table.shape;
  describe_index(table, shape.is_heap() ? 0 : 1, shape.clustering, rows);
  for (size_t i = 0; i < shape.secondary.size(); ++i) {
    describe_index(table, static_cast<i32>(i + 2), shape.secondary[i], rows);
  }
  for (size_t partition = 0; partition < table.partitions.size(); ++partition) {
    describe_rowset(table, partition, table.partitions[partition].data, rows);
    for (const Rowset& index : table.partitions[partition].indexes) {
      describe_rowset(table, partition, index, rows);
    }
  }
  for (const auto& [partition, rowset] : table.unfinished) {
    describe_rowset(table, partition, rowset, rows);
  }
}

void SystemCatalog::describe_objects(const TableState& table, CatalogRows& rows) const {
  const i64 id = number_of(table.id);
  const auto add_object = [&](i64 object, const std::string& name, const char* type, i64 parent,
                              u32 status) {
    add(rows, sys::schobjs::kObject,
        {object, name, table.schema_id, 0, status, type, parent, 1,
         parent == 0 ? table.last_column_id : 0, table.created,
         parent == 0 ? table.modified : table.created,
         table.def.memory_optimized ? sys::schobjs::kMemoryOptimized : 0});
  };
  add_object(id, table.shape->name, table.is_system ? "S " : "U ", 0,
             (table.is_system ? sys::schobjs::kShippedByMicrosoft : 0) |
                 (table.def.cdc ? kTrackedByCdc : 0));
  if (!table.def.key.empty() && !table.is_system) {
    add_object(id + 1, table.key_name, "PK", id, 0);
  }
  for (const TableState::Reference& reference : table.references) {
    using namespace sys::singleobjrefs;
    const i64 key = number_of(reference.id);
    const i64 target = number_of(reference.table);
    add_object(key, fmt::format("FK_{:X}", key), "F ", id,
               reference.cascades_deletes ? 1U << sys::schobjs::kDeleteActionShift : 0);
    add(rows, kObject, {kReferencedTableClass, key, 0, target, 1, 0});
    add(rows, kObject, {kOwnColumnClass, key, 1, id, reference.column, 0});
    add(rows, kObject, {kReferencedColumnClass, key, 1, target, reference.referenced_column, 0});
  }
}

void SystemCatalog::describe_columns(const TableState& table, CatalogRows& rows) const {
  using namespace sys::colpars;
  for (size_t i = 0; i < table.def.columns.size(); ++i) {
    const ColumnDef& column = table.def.columns[i];
    const ColumnType& type = table.shape->columns[i].type;
    const u32 status = (column.nullable ? 0 : kNotNull) | (column.identity ? kIdentity : 0) |
                       (type.collation != 0 || fixed_width(type) == 0 ? kAnsiPadded : 0) |
                       (column.sparse ? kSparse : 0) | (column.filestream ? kFilestream : 0);
    const Datum counter = column.identity ? encode_plain(type, "1") + encode_plain(type, "1") +
                                                encode_plain(type, "1") + '\0'
                                          : Datum();
    i64 user_type = user_type_of(type);
    if (!column.alias.empty()) {
      constexpr i64 kRoom = 1024;
      constexpr const char* kCreated = "2026-01-01T00:00:00.000";
      user_type =
          kFirstAliasType + number_of(table.id) % (kRoom * kRoom) * kRoom + table.column_ids[i];
      add(rows, sys::scalartypes::kObject,
          {user_type, schemas_.at("dbo"), column.alias, storage_type(type), type.length,
           type.precision, type.scale, type.collation, 0, kCreated, kCreated, 0, 0});
    }
    add(rows, kObject,
        {number_of(table.id), 0, table.column_ids[i], column.name, storage_type(type), user_type,
         type.length, type.precision, type.scale, type.collation, status,
         type.length == ColumnType::kMax ? 8000 : type.length, 0, 0, 0, counter});
    if (column.masked || column.encrypted) {
      add(rows, sys::objvalues::kObject,
          {column.masked ? sys::objvalues::kMaskClass : sys::objvalues::kEncryptionClass,
           number_of(table.id), table.column_ids[i], 0, "int:1", nullptr});
    }
  }
}

void SystemCatalog::describe_index(const TableState& table, i32 index,
                                   const Shape::Ordering& ordering, CatalogRows& rows) const {
  using namespace sys::idxstats;
  const Partition& first = table.partitions[0];
  const RowsetId rowset = index < 2 ? first.data.id : first.indexes[index - 2].id;
  const bool unique = index != 0 && ordering.unique;
  add(rows, kObject,
      {number_of(table.id), index, index == 0 ? Datum() : ordering.name,
       kIsIndex | (unique ? kUnique : 0) | (unique && ordering.primary ? kPrimaryKey : 0), 0, 0,
       table.def.columnstore && index < 2 ? kClusteredColumnstore : std::min(index, 2), 0, 1, 0,
       table.partitions.size() == 1 ? number_of(rowset) : 0});
  for (size_t i = 0; i < ordering.columns.size(); ++i) {
    add(rows, sys::iscols::kObject,
        {number_of(table.id), index, i + 1, 1 | sys::iscols::kIndexColumn,
         table.column_ids[ordering.columns[i]], i + 1, 0, 0, 0});
  }
}

void SystemCatalog::describe_rowset(const TableState& table, size_t partition, const Rowset& rowset,
                                    CatalogRows& rows) const {
  const i64 id = number_of(rowset.id);
  const bool tracked = table.def.cdc && rowset.index < 2;
  const u32 status = kUsualRowsetStatus | (tracked ? kTrackedRowset : 0) |
                     (rowset.being_built ? sys::rowsets::kBeingBuilt : 0);
  add(rows, sys::rowsets::kObject,
      {id, rowset.owned ? sys::rowsets::kOwnedByIndex : 0, number_of(table.id), rowset.index,
       partition + 1, status, 0, rowset.in_row->pages.rows_in_catalog,
       static_cast<int>(rowset.compression), 0, rowset.layout.columns.size(), 8060, 0,
       rowset.layout.fixed_length(), 0, nullptr, nullptr, nullptr});
  for (const Unit* unit : rowset.units()) {
    add(rows, sys::allocunits::kObject,
        {number_of(unit->id), unit->type, id, 0, 1, bytes_of(unit->pages.first),
         bytes_of(unit->pages.root), bytes_of(unit->pages.first_iam), 0, 0, 0});
  }
  for (const PhysicalColumn& column : rowset.layout.columns) {
    add(rows, sys::rscols::kObject,
        {id, rowset.index < 2 ? column.id : column.number, column.number, 0,
         type_info_of(column.type), column.type.collation, column.key_ordinal,
         column.type.length == ColumnType::kMax ? 8000 : column.type.length,
         physical_status_of(column) | (tracked ? kTrackedColumn : 0),
         static_cast<u16>(column.offset), column.null_bit, column.bit_position, nullptr});
    if (!column.stored_default.is_null) {
      add(rows, sys::seobjvalues::kObject,
          {sys::seobjvalues::kStoredDefaultClass, id, column.number, 0, column.stored_default,
           nullptr});
    }
  }
}

}  // namespace trnkit::testdata
