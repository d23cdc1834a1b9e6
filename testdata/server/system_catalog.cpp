#include "testdata/server/system_catalog.hpp"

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
