#include "apply/sql/placements.hpp"

#include "apply/ledger.hpp"
#include "apply/sql/session.hpp"
#include "apply/sql/table_plan.hpp"

namespace trnkit {

Placements::Placements(const Dialect& dialect, const Ledger& ledger) : dialect_(dialect) {
  for (const auto& [name, value] : ledger) {
    if (const std::optional<ObjectId> table = table_of_entry(kKind, name)) {
      set(*table, parse(value));
    }
  }
}

Placement Placements::parse(std::string_view entry) {
  const LedgerEntry fields(entry);
  return {.name = {fields.get("schema"), fields.get("name")},
          .wanted = {fields.get("schema"), fields.get("wanted")},
          .made = fields.flag("made"),
          .shared = fields.flag("shared"),
          .identity = fields.get("identity")};
}

const Placement* Placements::find(ObjectId table) const {
  const auto found = placements_.find(table);
  return found == placements_.end() ? nullptr : &found->second;
}

const Placement& Placements::of(const Table& table) const {
  const Placement* placement = find(table.id);
  if (placement == nullptr) {
    throw Error("{} has changes, but the task never loaded it", table.qualified_name());
  }
  return *placement;
}

bool Placements::is_free(const TableName& name, ObjectId but_for) const {
  const TableName folded = folded_table(dialect_, name);
  const auto owner = owners_.find(folded);
  return (owner == owners_.end() || owner->second == but_for) && folded.name != kStateTable &&
         folded.name != kExceptionsTable;
}

Placement Placements::choose(const Table& table) const {
  const TableName wanted = wanted_name(dialect_, table.schema, table.name);
  Placement placement = {.name = wanted, .wanted = wanted};
  if (!is_free(wanted, table.id)) {
    placement.name.name = salted_name(dialect_, wanted.name, entry_name(wanted.name, table.id));
  }
  return placement;
}

Ledger Placements::set(ObjectId table, Placement placement) {
  LedgerEntry fields;
  fields.set("schema", placement.name.schema);
  fields.set("name", placement.name.name);
  fields.set("wanted", placement.wanted.name);
  fields.set("made", placement.made);
  fields.set("shared", placement.shared);
  fields.set("identity", placement.identity);
  erase(table);
  owners_[folded_table(dialect_, placement.name)] = table;
  placements_[table] = std::move(placement);
  return {{entry_name(kKind, table), fields.text()}};
}

Ledger Placements::erase(ObjectId table) {
  if (const Placement* placement = find(table)) {
    owners_.erase(folded_table(dialect_, placement->name));
    placements_.erase(table);
  }
  return {{entry_name(kKind, table), ""}};
}

}  // namespace trnkit
