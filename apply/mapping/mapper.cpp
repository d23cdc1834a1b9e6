#include "apply/mapping/mapper.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace trnkit {
namespace {

// Maps the rows of one batch. Their new cells lie in one buffer, which moves while it grows.
class RowMapper {
 public:
  // False if the filters leave nothing of the change.
  bool map(const TableMap& map, Change& change, const Commit& commit, size_t place) {
    const Change original = change;
    bool kept[2] = {};
    for (const size_t side : {0, 1}) {
      RowImage& image = side == 0 ? change.before : change.after;
      if (original.op == (side == 0 ? Op::insert : Op::remove)) {
        continue;
      }
      const std::span<const Cell> cells = decoder_.decode(*original.layout, image);
      kept[side] = map.passes(cells);
      if (kept[side] && map.layout() != nullptr) {
        const size_t start = arena_.size();
        map.attach(arena_, cells, original, commit);
        images_.push_back({place, side, start, arena_.size() - start});
        change.layout = map.layout();
      }
      image = kept[side] ? image : RowImage();
    }
    change.op = !kept[0] ? Op::insert : !kept[1] ? Op::remove : Op::update;
    change.half_of_update &= !map.filters();
    return kept[0] || kept[1];
  }

  void finish(ChangeBatch& batch) {
    for (const Image& image : images_) {
      Change& change = batch.changes[image.place];
      RowImage& row = image.side == 0 ? change.before : change.after;
      row = {.attached = arena_.view().sub(image.start, image.size)};
    }
    batch.arenas.push_back(std::move(arena_));
  }

 private:
  struct Image {
    size_t place;
    size_t side;
    size_t start;
    size_t size;
  };

  RowDecoder decoder_;
  Buffer arena_;
  std::vector<Image> images_;
};

}  // namespace

Mapper::Mapper(MappingOptions options)
    : options_(std::move(options)), rules_(MappingRules::parse(options_.rules)) {}

bool Mapper::selects(const Table& source) {
  const std::scoped_lock lock(mutex_);
  bool included = rules_.selections.empty();
  bool excluded = false;
  for (const SelectionRule& rule : rules_.selections) {
    if (rule.locator.matches(source.schema, source.name)) {
      (rule.excludes ? excluded : included) = true;
      matched_.insert(&rule);
    }
  }
  return included && !excluded;
}

const TableMap& Mapper::map_of(const Table& source) {
  const std::scoped_lock lock(mutex_);
  std::deque<TableMap>& versions = maps_[source.id];
  const auto known = std::find_if(versions.rbegin(), versions.rend(),
                                  [&](const TableMap& map) { return map.source() == source; });
  return known != versions.rend() ? *known : versions.emplace_back(rules_, options_, source);
}

const SchemaChange* Mapper::map_schema_change(const SchemaChange& change) {
  const TableMap* before = change.before == nullptr ? nullptr : &map_of(*change.before);
  const TableMap* after = change.after == nullptr ? nullptr : &map_of(*change.after);
  const std::scoped_lock lock(mutex_);
  schema_changes_.push_back({before == nullptr ? nullptr : &before->mapped(),
                             after == nullptr ? nullptr : &after->mapped()});
  if (before != nullptr && after != nullptr && !after->continues(*before)) {
    reloads_.insert(&schema_changes_.back());
  }
  return &schema_changes_.back();
}

ChangeBatch Mapper::map(ChangeBatch batch) {
  if (options_.rules.empty() && options_.target_schema.empty() && !options_.without_large_columns) {
    return batch;
  }
  std::map<const Table*, const TableMap*> maps;
  RowMapper rows;
  size_t kept = 0;
  for (Change change : batch.changes) {
    const TableMap*& map = maps[change.table];
    map = map != nullptr ? map : &map_of(*change.table);
    change.table = &map->mapped();
    if (change.op == Op::ddl) {
      change.ddl = map_schema_change(*change.ddl);
    }
    const bool changes_rows = change.op != Op::ddl && change.op != Op::truncate &&
                              (map->filters() || map->layout() != nullptr);
    if (!changes_rows || rows.map(*map, change, batch.commits[change.commit], kept)) {
      batch.changes[kept++] = change;
    }
  }
  batch.changes.resize(kept);
  rows.finish(batch);
  return batch;
}

bool Mapper::needs_reload(const SchemaChange& mapped) {
  const std::scoped_lock lock(mutex_);
  return reloads_.contains(&mapped);
}

void Mapper::check(const std::vector<const Table*>& sources, Observer& observer) {
  std::map<std::pair<std::string, std::string>, const Table*> by_name;
  for (const Table* source : sources) {
    const Table& mapped = map_of(*source).mapped();
    const auto [first, is_new] = by_name.emplace(std::pair(mapped.schema, mapped.name), source);
    if (!is_new) {
      throw UsageError("{} and {} would both become {}; rename one with --table-mappings",
                       first->second->qualified_name(), source->qualified_name(),
                       mapped.qualified_name());
    }
  }
  if (sources.empty() && !rules_.selections.empty()) {
    throw UsageError("the table mappings select no table");
  }
  for (const SelectionRule& rule : rules_.selections) {
    if (!matched_.contains(&rule)) {
      observer.warn(rule.where + " matches no table");
    }
  }
  for (const TransformationRule& rule : rules_.transformations) {
    const auto matches = [&](const Table* table) {
      return rule.locator.matches(table->schema, table->name) &&
             std::ranges::any_of(table->columns, [&](const Column& column) {
               return matches_wildcard(rule.locator.column, column.name);
             });
    };
    if (std::ranges::none_of(sources, matches)) {
      observer.warn(rule.where + " matches nothing that is selected");
    }
  }
}

}  // namespace trnkit
