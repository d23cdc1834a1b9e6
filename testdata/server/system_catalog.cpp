#include "testdata/server/system_catalog.hpp"

#include <numeric>

#include <absl/strings/str_split.h>

#include "logparse/catalog/system_tables.hpp"

namespace trnkit::testdata {
namespace {

struct SystemTableText {
  ObjectId id;
  const char* name;
  const char* key;
  const char* columns;
};

constexpr SystemTableText kSystemTables[] = {
    {sys::allocunits::kObject, "sysallocunits", "auid",
     "auid bigint,type tinyint,ownerid bigint,status int,fgid smallint,pgfirst binary(6),"
     "pgroot binary(6),pgfirstiam binary(6),pcused bigint,pcdata bigint,pcreserved bigint"},
    {sys::rowsets::kObject, "sysrowsets", "rowsetid",
     "rowsetid bigint,ownertype tinyint,idmajor int,idminor int,numpart int,status int,"
     "fgidfs smallint,rcrows bigint,cmprlevel tinyint,fillfact tinyint,maxnullbit smallint,"
     "maxleaf int,maxint smallint,minleaf smallint,minint smallint,rsguid varbinary(16),"
     "lockres varbinary(8),scope_id int"},
    {sys::rscols::kObject, "sysrscols", "rsid,rscolid",
     "rsid bigint,rscolid int,hbcolid int,rcmodified bigint,ti int,cid int,ordkey smallint,"
     "maxinrowlen smallint,status int,offset int,nullbit int,bitpos smallint,colguid "
     "varbinary(16)"},
    {sys::schobjs::kObject, "sysschobjs", "id",
     "id int,name nvarchar(128),nsid int,nsclass tinyint,status int,type char(2),pid int,"
     "pclass tinyint,intprop int,created datetime,modified datetime,status2 int"},
    {sys::colpars::kObject, "syscolpars", "id,number,colid",
     "id int,number smallint,colid int,name nvarchar(128),xtype tinyint,utype int,length smallint,"
     "prec tinyint,scale tinyint,collationid int,status int,maxinrow smallint,xmlns int,dflt int,"
     "chk int,idtval varbinary(64)"},
    {sys::idxstats::kObject, "sysidxstats", "id,indid",
     "id int,indid int,name nvarchar(128),status int,intprop int,fillfact tinyint,type tinyint,"
     "tinyprop tinyint,dataspace int,lobds int,rowset bigint"},
    {sys::iscols::kObject, "sysiscols", "idmajor,idminor,subid",
     "idmajor int,idminor int,subid int,status int,intprop int,tinyprop1 tinyint,"
     "tinyprop2 tinyint,tinyprop3 tinyint,tinyprop4 tinyint"},
    {sys::clsobjs::kObject, "sysclsobjs", "class,id",
     "class tinyint,id int,name nvarchar(128),status int,type char(2),intprop int,"
     "created datetime,modified datetime"},
    {sys::scalartypes::kObject, "sysscalartypes", "id",
     "id int,schid int,name nvarchar(128),xtype tinyint,length smallint,prec tinyint,"
     "scale tinyint,collationid int,status int,created datetime,modified datetime,dflt int,chk "
     "int"},
    {sys::owners::kObject, "sysowners", "id",
     "id int,name nvarchar(128),type char(1),sid varbinary(85),password varbinary(256),"
     "dfltsch nvarchar(128),status int,created datetime,modified datetime"},
    {sys::objvalues::kObject, "sysobjvalues", "valclass,objid,subobjid,valnum",
     "valclass tinyint,objid int,subobjid int,valnum int,value sql_variant,imageval "
     "varbinary(max)"},
    {sys::seobjvalues::kObject, "sysseobjvalues", "valclass,id,subid,valnum",
     "valclass tinyint,id bigint,subid bigint,valnum int,value sql_variant,imageval "
     "varbinary(max)"},
    {sys::singleobjrefs::kObject, "syssingleobjrefs", "class,depid,depsubid",
     "class tinyint,depid int,depsubid int,indepid int,indepsubid int,status int"},
};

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

SystemCatalog::SystemCatalog(Space& space, RowsetFactory& rowsets) : space_(space) {
  for (const SystemTableText& text : kSystemTables) {
    TableState& table = tables_[text.id];
    table = {true, true, text.id, schemas_["sys"], now(), now()};
    table.def = {.name = std::string("sys.") + text.name, .key = absl::StrSplit(text.key, ',')};
    table.key_name = "clst";
    for (const auto& column : absl::StrSplit(text.columns, ',')) {
      const std::pair<std::string, std::string> words = absl::StrSplit(column, ' ');
      table.def.columns.push_back({words.first, words.second});
      table.column_ids.push_back(++table.last_column_id);
    }
    table.reshape();
    table.partitions.push_back({rowsets.make_data(table, RowCompression::none)});
  }
  space.on_pointer_change = [this](Xact& xact, const Unit& unit, Field<PageId> field, PageId page) {
    change_pointer(xact, unit, field, page);
  };
  const auto describe_all = [&] {
    CatalogRows rows;
    for (const auto& [id, table] : tables_) {
      describe(table, rows);
    }
    return rows;
  };
  // A unit's first pages are noted in its row, so those rows come first.
  Xact xact{.name = "CREATE DATABASE"};
  CatalogRows units = describe_all();
  std::erase_if(units, [](const auto& row) { return row.first.first != sys::allocunits::kObject; });
  publish(xact, {}, units);
  CatalogRows all = describe_all();
  describe_builtins(all);
  publish(xact, units, all);
  space.journal.end(xact, Operation::commit_xact);
}

std::string SystemCatalog::now() const { return spell_time({space_.journal.clock.now().local}); }

void SystemCatalog::add(CatalogRows& rows, ObjectId table, Row row) const {
  std::string key;
  const std::vector<size_t> physical_column{0, 2};  // which stays when the column's id changes
  for (const size_t column : table == sys::rscols::kObject
                                 ? physical_column
                                 : tables_.at(table).shape->clustering.columns) {
    key += fmt::format("{:>20}", row[column].text);
  }
  rows[{table, key}] = std::move(row);
}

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

void SystemCatalog::publish(Xact& xact, const CatalogRows& before, const CatalogRows& after) {
  const auto note_rowset = [&](ObjectId table, const Row& row, u32 action) {
    const bool is_unit = table == sys::allocunits::kObject && action == record::hobt_ddl::kAlter;
    if (table == sys::rowsets::kObject || is_unit) {
      space_.journal.note_rowset(xact, RowsetId{std::stoull(row[is_unit ? 2 : 0].text)}, action);
    }
  };
  RowPlace place;
  for (const auto& [key, row] : after) {
    RowWriter writer(space_, xact, tables_.at(key.first));
    const auto old = before.find(key);
    if (old == before.end()) {
      writer.insert(row, place);
      note_rowset(key.first, row, record::hobt_ddl::kCreate);
    } else if (writer.must_move(old->second, row)) {
      writer.remove(old->second, place);
      writer.insert(row, place);
    } else if (old->second != row) {
      note_rowset(key.first, row, record::hobt_ddl::kAlter);
      writer.update(old->second, row, place);
    }
  }
  for (const auto& [key, row] : before) {
    if (!after.contains(key)) {
      note_rowset(key.first, row, record::hobt_ddl::kDrop);
      RowWriter(space_, xact, tables_.at(key.first)).remove(row, {});
    }
  }
}

void SystemCatalog::add_and_commit(const char* name, ObjectId table, Row row) {
  Xact xact{.name = name, .login_sid = users_["sa"]};
  CatalogRows rows;
  add(rows, table, std::move(row));
  publish(xact, {}, rows);
  space_.journal.end(xact, Operation::commit_xact);
}

i32 SystemCatalog::schema_id(const std::string& name) {
  const auto [schema, is_new] = schemas_.emplace(name, schemas_.size() + 1);
  if (is_new) {
    add_and_commit("CREATE SCHEMA", sys::clsobjs::kObject,
                   {sys::clsobjs::kSchemaClass, schema->second, name, 0, "  ", 0, now(), now()});
  }
  return schema->second;
}

Bytes SystemCatalog::add_user(const std::string& login) {
  if (!users_.contains(login)) {
    const Bytes sid = users_[login] = Dice(users_.size()).bytes(16);
    add_and_commit("CREATE USER", sys::owners::kObject,
                   {users_.size() + 3, login, "S", sid, nullptr, "dbo", 0, now(), now()});
  }
  return users_[login];
}

BTree::Place SystemCatalog::find_by_id(ObjectId table, u64 id) const {
  Bytes key = "\1";
  append_sort_key(key, {SqlType::bigint, sizeof id}, bytes_of(id));
  return BTree(space_, *tables_.at(table).partitions[0].data.in_row).find(key);
}

void SystemCatalog::change_pointer(Xact& xact, const Unit& unit, Field<PageId> pointer,
                                   PageId target) {
  namespace layout = record::root_change;
  const BTree::Place place = find_by_id(sys::allocunits::kObject, static_cast<u64>(unit.id));
  if (!place.found) {
    return;
  }
  const MutableBytes row = place.page->record(place.slot);
  RecordDraft draft(Operation::root_change, Context::clustered, layout::kSize);
  draft.set(Field<RowsetId>{56}, unit.rowset)
      .set(Field<u64>{64}, static_cast<u64>(unit.id) >> 16)
      .set(layout::kNew, target)
      .set(layout::kOld, ByteView(row)[pointer])
      .set(layout::kOffset, pointer.offset);
  space_.journal.log_change(&xact, *place.page, place.slot, draft);
  put(row, pointer, target);
}

void SystemCatalog::store_row_count(Unit& unit) {
  namespace layout = record::count_delta;
  constexpr u32 kRowsetKind = 1;
  const i64 count = unit.pages.rows;
  if (std::exchange(unit.pages.rows_in_catalog, count) == count) {
    return;
  }
  const BTree::Place place = find_by_id(sys::rowsets::kObject, static_cast<u64>(unit.rowset));
  RecordDraft draft(Operation::count_delta, Context::clustered, 208);
  draft.set(layout::kKind, kRowsetKind)
      .set(Field<RowsetId>{56}, unit.rowset)
      .set(Field<i64>{layout::kEntries + layout::kEntryValue.offset}, count)
      .set(Field<u32>{layout::kEntries + layout::kEntryOffset.offset},
           sys::rowsets::kRowCount.offset);
  space_.journal.log_change(nullptr, *place.page, place.slot, draft);
  put(place.page->record(place.slot), sys::rowsets::kRowCount, count);
}

PageId SystemCatalog::first_allocation_units_page() const {
  return tables_.at(sys::allocunits::kObject).partitions[0].data.in_row->pages.first;
}

}  // namespace trnkit::testdata
