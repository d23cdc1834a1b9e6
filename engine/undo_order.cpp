#include "engine/undo_order.hpp"

#include <algorithm>
#include <numeric>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "apply/tsql/unique_order.hpp"
#include "engine/row_identity.hpp"

namespace trnkit {
namespace {

// One side of a foreign key, in one version of a table.
struct KeyEnd {
  size_t key;  // the same number on both sides
  bool is_parent;
  std::vector<size_t> columns;
};

using KeyEnds = absl::flat_hash_map<const Table*, std::vector<KeyEnd>>;

// Of the columns whose `member` has these values. Empty if one is missing.
template <class T>
std::vector<size_t> places_of(const Table& table, T Column::* member,
                              const std::vector<T>& values) {
  std::vector<size_t> places;
  for (const T& value : values) {
    const auto column = std::ranges::find(table.columns, value, member);
    if (column == table.columns.end()) {
      return {};
    }
    places.push_back(column - table.columns.begin());
  }
  return places;
}

// Only foreign keys with steps on both sides matter.
KeyEnds key_ends_of(std::span<const Change> steps) {
  absl::flat_hash_set<const Table*> tables;
  for (const Change& step : steps) {
    tables.insert(step.table);
  }
  KeyEnds ends;
  size_t number = 0;
  for (const Table* child : tables) {
    for (const ForeignKey& key : child->foreign_keys) {
      for (const Table* parent : tables) {
        if (tsql::refers_to(key, *parent)) {
          ends[child].push_back({number, false, places_of(*child, &Column::name, key.columns)});
          ends[parent].push_back(
              {number++, true, places_of(*parent, &Column::id, key.referenced_column_ids)});
        }
      }
    }
  }
  return ends;
}

// Nothing if there is no row or a part is NULL.
std::optional<u64> key_value(const KeyEnd& end, const Table& table, std::span<const Cell> row) {
  const auto is_null = [&](size_t i) { return row[i].state != CellState::value; };
  if (row.empty() || end.columns.empty() || std::ranges::any_of(end.columns, is_null)) {
    return std::nullopt;
  }
  return absl::HashOf(end.key, tsql::collated_hash(table, end.columns, row));
}

// Finds what must run before what, going through the steps backwards.
class Prerequisites {
 public:
  explicit Prerequisites(size_t steps) : of_(steps) {}

  void add(u32 place, const Change& step, const std::vector<KeyEnd>& ends) {
    const auto cells = [&](RowDecoder& decoder, const RowImage& image) {
      return image.empty() ? std::span<const Cell>() : decoder.decode(*step.layout, image);
    };
    const std::span<const Cell> before = cells(before_, step.before);
    const std::span<const Cell> after = cells(after_, step.after);
    for (const KeyEnd& end : ends) {
      const std::optional<u64> gone = key_value(end, *step.table, before);
      const std::optional<u64> come = key_value(end, *step.table, after);
      if (gone != come) {
        end.is_parent ? add_parent(place, gone, come) : add_child(place, gone, come);
      }
    }
    for (const RowImage* image : {&step.after, &step.before}) {
      if (!image->empty()) {
        const auto [next, is_last] = next_on_row_.try_emplace(identity_.of(step, *image), place);
        if (!is_last && next->second != place) {
          of_[std::exchange(next->second, place)].push_back(place);
        }
      }
    }
  }

  std::vector<std::vector<u32>> take() { return std::move(of_); }

 private:
  // What the later steps do with one value of a key, up to the next one that concerns its parent.
  struct KeyFuture {
    std::optional<u32> arrival;    // that step, if it brings the parent
    std::optional<u32> departure;  // or if it takes it away
    std::vector<u32> referring;
    std::vector<u32> releasing;
  };

  // A child refers to a parent only after it has come, and lets go of it before it goes.
  void add_parent(u32 place, std::optional<u64> gone, std::optional<u64> come) {
    if (come) {
      for (const u32 child : std::exchange(futures_[*come], {.arrival = place}).referring) {
        of_[child].push_back(place);
      }
    }
    if (gone) {
      const KeyFuture future = std::exchange(futures_[*gone], {.departure = place});
      of_[place].append_range(future.releasing);
    }
  }

  void add_child(u32 place, std::optional<u64> gone, std::optional<u64> come) {
    if (come) {
      KeyFuture& future = futures_[*come];
      future.arrival ? of_[place].push_back(*future.arrival) : future.referring.push_back(place);
    }
    if (gone) {
      KeyFuture& future = futures_[*gone];
      (future.departure ? of_[*future.departure] : future.releasing).push_back(place);
    }
  }

  std::vector<std::vector<u32>> of_;
  absl::flat_hash_map<u64, KeyFuture> futures_;
  absl::flat_hash_map<u64, u32> next_on_row_;
  RowDecoder before_;
  RowDecoder after_;
  RowIdentity identity_;
};

// Depth first, with a stack of our own: a table that refers to itself can make any depth.
std::vector<u32> after_prerequisites(std::vector<std::vector<u32>> prerequisites) {
  std::vector<u32> order;
  std::vector<bool> seen(prerequisites.size());
  std::vector<u32> path;
  const auto enter = [&](u32 step) {
    if (!seen[step]) {
      seen[step] = true;
      path.push_back(step);
    }
  };
  for (u32 first = 0; first < prerequisites.size(); ++first) {
    for (enter(first); !path.empty();) {
      if (std::vector<u32>& left = prerequisites[path.back()]; left.empty()) {
        order.push_back(path.back());
        path.pop_back();
      } else {
        enter(left.back());
        left.pop_back();
      }
    }
  }
  return order;
}

}  // namespace

std::vector<u32> order_by_foreign_keys(std::span<const Change> steps) {
  const KeyEnds ends = key_ends_of(steps);
  if (ends.empty()) {
    std::vector<u32> order(steps.size());
    std::iota(order.begin(), order.end(), 0);
    return order;
  }
  Prerequisites prerequisites(steps.size());
  for (u32 place = steps.size(); place-- != 0;) {
    if (const auto found = ends.find(steps[place].table); found != ends.end()) {
      prerequisites.add(place, steps[place], found->second);
    }
  }
  return after_prerequisites(prerequisites.take());
}

size_t join_halves(std::span<Change> steps, const std::vector<tsql::Reference>& references) {
  RowIdentity identity;
  absl::flat_hash_map<u64, size_t> deletes;
  size_t kept = 0;
  for (const Change& step : steps) {
    const auto refers = [&](const tsql::Reference& r) {
      return tsql::refers_to(r.key, *step.table);
    };
    if (step.half_of_update && !step.table->key.empty() &&
        std::ranges::any_of(references, refers)) {
      if (step.op == Op::remove) {
        deletes[identity.of(step, step.before)] = kept;
      } else if (const auto other = deletes.extract(identity.of(step, step.after));
                 other && steps[other.mapped()].layout == step.layout) {
        steps[other.mapped()].op = Op::update;
        steps[other.mapped()].after = step.after;
        continue;
      }
    }
    steps[kept++] = step;
  }
  return kept;
}

}  // namespace trnkit
