#include "apply/tsql/unique_order.hpp"

#include <algorithm>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>

#include "logparse/rows/value.hpp"

namespace trnkit::tsql {
namespace {

// Consecutive inserts, updates and deletes of one version of a table.
class TableRun {
 public:
  explicit TableRun(std::span<const Change> steps) : table_(*steps.front().table), given_(steps) {}

  void visit_in_order(const std::function<void(const Change&)>& visit) {
    if (!takes_a_key_that_is_freed_later()) {
      std::ranges::for_each(given_, std::cref(visit));
      return;
    }
    net();
    for (size_t place = 0; place < net_.size(); ++place) {
      for (const u64 key : traded_keys(net_[place].change).freed) {
        freer_[key] = place;
      }
    }
    for (size_t place = 0; place < net_.size(); ++place) {
      visit_after_freers(place, visit);
    }
  }

 private:
  struct Trade {
    std::vector<u64> freed;
    std::vector<u64> taken;
  };

  struct Step {
    enum class Stage : u8 { waiting, entered, done };
    Change change;
    Stage stage = Stage::waiting;
  };

  std::vector<u64> keys_of(const Change& step, const RowImage& image) {
    std::vector<u64> keys;
    if (image.empty()) {
      return keys;
    }
    const std::span<const Cell> row = decoder_.decode(*step.layout, image);
    for (const Index& index : table_.indexes) {
      std::vector<size_t> columns;
      bool is_indexed = index.unique;  // a filter nearly always serves to leave out NULLs
      for (const Index::Part& part : index.parts) {
        columns.push_back(part.column);
        is_indexed &= !index.filtered || row[part.column].state != CellState::null;
      }
      if (is_indexed) {
        keys.push_back(absl::HashOf(&index, collated_hash(table_, columns, row)));
      }
    }
    return keys;
  }

  Trade traded_keys(const Change& step) {
    Trade trade{keys_of(step, step.before), keys_of(step, step.after)};
    std::erase_if(trade.freed, [&](u64 key) { return std::erase(trade.taken, key) != 0; });
    return trade;
  }

  bool takes_a_key_that_is_freed_later() {
    absl::flat_hash_set<u64> taken;
    for (const Change& step : given_) {
      const Trade trade = traded_keys(step);
      if (std::ranges::any_of(trade.freed, [&](u64 key) { return taken.contains(key); })) {
        return true;
      }
      taken.insert(trade.taken.begin(), trade.taken.end());
    }
    return false;
  }

  u64 row_hash(const Change& step, const RowImage& image) {
    text_.clear();
    const Column* column = table_.columns.data();
    for (const Cell& cell : decoder_.decode(*step.layout, image)) {
      const bool has_value = cell.state == CellState::value;
      append_key_part(text_, column++->type, has_value ? std::optional(cell.bytes) : std::nullopt);
    }
    return absl::HashOf(text_.chars());
  }

  // Joins each step to the one that left the row that it starts from. Should that be another row
  // with the same values, the result is the same.
  void net() {
    absl::flat_hash_map<u64, size_t> left_by;
    for (const Change& step : given_) {
      size_t place = net_.size();
      const auto earlier = step.before.empty() ? decltype(left_by)::node_type()
                                               : left_by.extract(row_hash(step, step.before));
      if (earlier && net_[earlier.mapped()].change.layout == step.layout) {
        place = earlier.mapped();
        net_[place].change.after = step.after;
      } else if (earlier) {  // the row has moved to a partition that stores it otherwise
        net_[earlier.mapped()].change.after = {};
        net_.push_back({step});
        net_.back().change.before = {};
      } else {
        net_.push_back({step});
      }
      if (!step.after.empty()) {
        left_by[row_hash(step, step.after)] = place;
      }
    }
  }

  static void visit_images(Change step, const std::function<void(const Change&)>& visit) {
    step.op = step.before.empty() ? Op::insert : step.after.empty() ? Op::remove : Op::update;
    if (!step.before.empty() || !step.after.empty()) {
      visit(step);
    }
  }

  std::optional<size_t> step_in_the_way_of(size_t place) {
    for (const u64 key : traded_keys(net_[place].change).taken) {
      if (const auto freer = freer_.extract(key);
          freer && net_[freer.mapped()].stage != Step::Stage::done) {
        return freer.mapped();
      }
    }
    return std::nullopt;
  }

  // Depth first, with a stack of our own: a shift is as deep as the table is long.
  void visit_after_freers(size_t first, const std::function<void(const Change&)>& visit) {
    std::vector<size_t> path;
    if (net_[first].stage == Step::Stage::waiting) {
      path.push_back(first);
    }
    while (!path.empty()) {
      Step& step = net_[path.back()];
      step.stage = Step::Stage::entered;
      const std::optional<size_t> other = step_in_the_way_of(path.back());
      if (!other) {
        visit_images(step.change, visit);
        step.stage = Step::Stage::done;
        path.pop_back();
      } else if (net_[*other].stage == Step::Stage::waiting) {
        path.push_back(*other);
      } else {
        Change removal = net_[*other].change;
        removal.after = {};
        visit_images(removal, visit);
        net_[*other].change.before = {};
      }
    }
  }

  const Table& table_;
  std::span<const Change> given_;
  BudgetedArray<Step> net_;  // their images tell what they are, not their `op`
  absl::flat_hash_map<u64, size_t> freer_;
  RowDecoder decoder_;
  Buffer text_;
};

}  // namespace

bool rows_can_trade_keys(const Table& table) {
  return std::ranges::any_of(table.indexes,
                             [](const Index& index) { return index.unique && !index.clustered; });
}

void order_by_unique_keys(std::span<const Change> steps,
                          const std::function<void(const Change&)>& visit) {
  while (!steps.empty()) {
    const Table* table = steps.front().table;
    const auto is_other = [table](const Change& step) {
      return step.table != table || step.op >= Op::truncate;
    };
    const size_t size = std::max<size_t>(1, std::ranges::find_if(steps, is_other) - steps.begin());
    if (size > 1 && rows_can_trade_keys(*table)) {
      TableRun(steps.first(size)).visit_in_order(visit);
    } else {
      std::ranges::for_each(steps.first(size), std::cref(visit));
    }
    steps = steps.subspan(size);
  }
}

u64 collated_hash(const Table& table, std::span<const size_t> columns, std::span<const Cell> row) {
  u64 hash = 0;
  for (const size_t i : columns) {
    const bool has_value = row[i].state == CellState::value;
    std::string text = has_value ? to_text(table.columns[i].type, row[i].bytes) : "";
    absl::AsciiStrToLower(&text);
    absl::StripTrailingAsciiWhitespace(&text);
    hash = absl::HashOf(hash, has_value, text);
  }
  return hash;
}

}  // namespace trnkit::tsql
