#include "logparse/catalog/system_rows.hpp"

#include <limits>

#include "logparse/rows/value.hpp"

namespace trnkit {
namespace {

// Second listings of rows, under ids that no system table has.
constexpr ObjectId kRowsetsById{-1};
constexpr ObjectId kForeignKeysByTable{-2};

template <class... Parts>
std::array<i64, 4> make_key(Parts... parts) {
  return {static_cast<i64>(parts)...};
}

// sysowners rows end in a password hash, which is not kept.
ByteView kept_part(ObjectId table, ByteView row) {
  if (table != sys::owners::kObject) {
    return row;
  }
  const ByteView sid = variable_column(row, 2);
  return row.first(sid.end() - row.data());
}

}  // namespace

std::optional<SystemRows::Key> SystemRows::key_of(ObjectId table, ByteView row) {
  using namespace sys;
  const auto key_if = [](bool wanted, Key key) {
    return wanted ? std::optional(key) : std::nullopt;
  };
  switch (table) {
    case allocunits::kObject:
      return make_key(table, row[allocunits::kOwner], row[allocunits::kId]);
    case rowsets::kObject:
      return make_key(table, row[rowsets::kTable], row[rowsets::kId]);
    case rscols::kObject:
      return make_key(table, row[rscols::kRowset], row[rscols::kPhysicalColumn]);
    case rowsetcolumns::kObject:
      return make_key(table, row[rowsetcolumns::kRowset], row[rowsetcolumns::kColumn]);
    case hobtcolumns::kObject:
      return make_key(table, row[hobtcolumns::kRowset], row[hobtcolumns::kPhysicalColumn]);
    case schobjs::kObject:
      return key_if(row[schobjs::kId] > ObjectId{}, make_key(table, row[schobjs::kId]));
    case colpars::kObject:
      return key_if(row[colpars::kNumber] == 0,
                    make_key(table, row[colpars::kTable], row[colpars::kColumn]));
    case idxstats::kObject:
      return key_if((row[idxstats::kStatus] & idxstats::kIsIndex) != 0,
                    make_key(table, row[idxstats::kTable], row[idxstats::kIndex]));
    case iscols::kObject:
      return key_if(row[iscols::kKeyOrdinal] != 0,
                    make_key(table, row[iscols::kTable], row[iscols::kIndex], row[iscols::kSubId]));
    case clsobjs::kObject:
      return key_if(row[clsobjs::kClass] == clsobjs::kSchemaClass,
                    make_key(table, row[clsobjs::kId]));
    case scalartypes::kObject:
      return make_key(table, row[scalartypes::kId]);
    case owners::kObject:
      return key_if(!variable_column(row, 2).empty(), make_key(table, row[owners::kId]));
    case objvalues::kObject: {
      const u8 kind = row[objvalues::kClass];
      const bool wanted = kind == objvalues::kDefinitionClass || kind == objvalues::kMaskClass ||
                          kind == objvalues::kEncryptionClass;
      return key_if(wanted && row[objvalues::kNumber] == 0,
                    make_key(table, row[objvalues::kOwner], kind, row[objvalues::kSubId]));
    }
    case seobjvalues::kObject:
      return key_if(row[seobjvalues::kClass] == seobjvalues::kStoredDefaultClass,
                    make_key(table, row[seobjvalues::kRowset], row[seobjvalues::kPhysicalColumn],
                             row[seobjvalues::kNumber]));
    case singleobjrefs::kObject: {
      const u8 kind = row[singleobjrefs::kClass];
      return key_if(kind >= singleobjrefs::kReferencedTableClass &&
                        kind <= singleobjrefs::kReferencedColumnClass,
                    make_key(table, row[singleobjrefs::kDependent], kind,
                             row[singleobjrefs::kDependentSubId]));
    }
    default:
      return std::nullopt;
  }
}

std::optional<SystemRows::Key> SystemRows::second_key_of(ObjectId table, ByteView row) {
  if (table == sys::rowsets::kObject) {
    return make_key(kRowsetsById, row[sys::rowsets::kId]);
  }
  if (table == sys::schobjs::kObject && row[sys::schobjs::kType] == sys::schobjs::kForeignKey) {
    return make_key(kForeignKeysByTable, row[sys::schobjs::kParent], row[sys::schobjs::kId]);
  }
  return std::nullopt;
}

void SystemRows::insert(ObjectId table, ByteView row) {
  for (const std::optional<Key>& key : {key_of(table, row), second_key_of(table, row)}) {
    if (key) {
      rows_[*key] = kept_part(table, row).chars();
    }
  }
}

void SystemRows::erase(ObjectId table, ByteView row) {
  for (const std::optional<Key>& key : {key_of(table, row), second_key_of(table, row)}) {
    if (key) {
      rows_.erase(*key);
    }
  }
}

std::vector<ByteView> SystemRows::range(ObjectId table, std::optional<i64> subject) const {
  constexpr i64 kLeast = std::numeric_limits<i64>::min();
  const Key first = make_key(table, subject.value_or(kLeast), kLeast, kLeast);
  std::vector<ByteView> found;
  for (auto at = rows_.lower_bound(first); at != rows_.end(); ++at) {
    if (at->first[0] != first[0] || (subject && at->first[1] != first[1])) {
      break;
    }
    found.emplace_back(at->second);
  }
  return found;
}

ByteView SystemRows::object(ObjectId id) const {
  const auto found = rows_.find(make_key(sys::schobjs::kObject, id));
  return found == rows_.end() ? ByteView() : ByteView(found->second);
}

std::vector<ByteView> SystemRows::foreign_keys_of(ObjectId table) const {
  return about(kForeignKeysByTable, table);
}

std::optional<ObjectId> SystemRows::owner_of(RowsetId rowset) const {
  const auto found = rows_.find(make_key(kRowsetsById, rowset));
  if (found == rows_.end()) {
    return std::nullopt;
  }
  return ByteView(found->second)[sys::rowsets::kTable];
}

std::optional<ObjectId> SystemRows::table_concerned(ObjectId table, ByteView row) const {
  const std::optional<Key> key = key_of(table, row);
  if (!key) {
    return std::nullopt;
  }
  switch (table) {
    case sys::allocunits::kObject:
    case sys::rscols::kObject:
    case sys::rowsetcolumns::kObject:
    case sys::hobtcolumns::kObject:
    case sys::seobjvalues::kObject:
      return owner_of(static_cast<RowsetId>((*key)[1]));
    case sys::clsobjs::kObject:
    case sys::scalartypes::kObject:
    case sys::owners::kObject:
      return std::nullopt;
    default:
      break;
  }
  // Constraints and defaults are objects of their own, with the table as their parent.
  const auto subject = static_cast<ObjectId>((*key)[1]);
  const ByteView subject_row = table == sys::schobjs::kObject ? row : object(subject);
  const bool is_part = !subject_row.empty() && subject_row[sys::schobjs::kParent] > ObjectId{} &&
                       subject_row[sys::schobjs::kType] != sys::schobjs::kUserTable &&
                       about(sys::rowsets::kObject, subject).empty();
  return is_part ? subject_row[sys::schobjs::kParent] : subject;
}

std::string name_in(ByteView row) { return utf16_to_utf8(variable_column(row, 1)); }

}  // namespace trnkit
