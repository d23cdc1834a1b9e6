#include "logparse/catalog/table_version.hpp"

#include <algorithm>

namespace trnkit {
namespace {

// A rebuild writes stored defaults into the rows and forgets them.
bool same_column(Column a, const Column& b) {
  a.stored_default = b.stored_default;
  return a == b;
}

}  // namespace

bool same_name(const Table& a, const Table& b) { return a.schema == b.schema && a.name == b.name; }

bool same_schema(const TableVersion* a, const TableVersion* b) {
  if (a == nullptr || b == nullptr || a->table == b->table) {
    return a == b || (a != nullptr && b != nullptr);
  }
  const Table& x = *a->table;
  const Table& y = *b->table;
  return same_name(x, y) && x.key == y.key && x.indexes == y.indexes && x.unstored == y.unstored &&
         a->opaque == b->opaque && std::ranges::equal(x.columns, y.columns, same_column);
}

}  // namespace trnkit
