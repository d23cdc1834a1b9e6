// Renames, filters and reshapes batches, so that no target need know of mappings.
#pragma once

#include <deque>
#include <map>
#include <set>

#include "apply/mapping/table_map.hpp"
#include "base/observer.hpp"

namespace trnkit {

// Thread-safe. It must outlive the tables and batches that it gives.
class Mapper {
 public:
  // Throws UsageError.
  explicit Mapper(MappingOptions options);

  const MappingRules& rules() const { return rules_; }

  bool selects(const Table& source);
  const TableMap& map_of(const Table& source);

  // An update that moves a row into a filter becomes an insert, and out of one a delete.
  ChangeBatch map(ChangeBatch batch);

  // Whether this change, as map() gave it, brings other rules to bear on rows that exist.
  bool needs_reload(const SchemaChange& mapped);

  // Throws UsageError if two tables get one name, and warns of rules that matched nothing.
  void check(const std::vector<const Table*>& sources, Observer& observer);

 private:
  const SchemaChange* map_schema_change(const SchemaChange& change);

  MappingOptions options_;
  MappingRules rules_;
  std::mutex mutex_;
  std::map<ObjectId, std::deque<TableMap>> maps_;
  std::deque<SchemaChange> schema_changes_;
  std::set<const SchemaChange*> reloads_;
  std::set<const SelectionRule*> matched_;
};

}  // namespace trnkit
