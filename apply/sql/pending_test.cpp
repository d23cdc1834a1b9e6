#include "apply/sql/pending.hpp"

#include <algorithm>
#include <random>
#include <set>

#include <gtest/gtest.h>

namespace trnkit {
namespace {

// Changes of a table (a int, b int), made by hand.
class NettingBench {
 public:
  using Pair = std::pair<i32, i32>;

  explicit NettingBench(std::vector<size_t> key) {
    table_.columns = {{.name = "a", .id = 1, .type = kInt, .nullable = false},
                      {.name = "b", .id = 2, .type = kInt, .nullable = false}};
    table_.key = std::move(key);
  }

  void change(u32 commit, std::optional<Pair> before, std::optional<Pair> after) {
    auto batch = std::make_shared<ChangeBatch>();
    batch->commits.push_back({.lsn = {1, commit, 1}});
    const Buffer images[] = {image(before), image(after)};
    batch->changes.push_back({.op = !before  ? Op::insert
                                    : !after ? Op::remove
                                             : Op::update,
                              .table = &table_,
                              .layout = &layout_,
                              .before = {.attached = images[0].view()},
                              .after = {.attached = images[1].view()}});
    pending_.add({batch, batch->changes});
  }

  // Applies the net changes as a target with a primary key would.
  void apply_to(std::multiset<Pair>& rows) {
    const auto find = [&](Pair row) {
      return std::ranges::find_if(rows, [&](Pair held) {
        return held.first == row.first && (table_.key.size() == 1 || held == row);
      });
    };
    for (const NetChanges& net : pending_.net(0, pending_.size())) {
      for (const u32 place : net.removes) {
        ASSERT_NE(find(row(place, 0)), rows.end());
        rows.erase(find(row(place, 0)));
      }
      for (const u32 place : net.updates) {
        ASSERT_NE(find(row(place, 1)), rows.end());
        rows.erase(find(row(place, 1)));
        rows.insert(row(place, 1));
      }
      for (const u32 place : net.inserts) {
        ASSERT_TRUE(table_.key.empty() || find(row(place, 1)) == rows.end());
        rows.insert(row(place, 1));
      }
    }
  }

 private:
  static constexpr ColumnType kInt = {SqlType::integer, 4};

  static Buffer image(std::optional<Pair> row) {
    Buffer bytes;
    for (size_t column = 0; row && column < 2; ++column) {
      const size_t opened = open_attachment(bytes, column);
      bytes.append_value(column == 0 ? row->first : row->second);
      close_attachment(bytes, opened, CellState::value);
    }
    return bytes;
  }

  Pair row(u32 place, size_t side) {
    const auto cells = decoder_.decode(layout_, pending_.image(pending_[place], side));
    return {cells[0].bytes.get<i32>(0), cells[1].bytes.get<i32>(0)};
  }

  Table table_;
  RowLayout layout_{{{kInt, 4, 1}, {kInt, 8, 2}}, 2, false};
  Pending pending_;
  RowDecoder decoder_;
};

// Each statement replaces some rows by others in any order, so keys collide on the way.
TEST(Netting, GivesTheFinalRowsWhateverCollidesOnTheWay) {
  using Pair = NettingBench::Pair;
  for (unsigned seed = 0; seed < 600; ++seed) {
    std::mt19937 random(seed);
    const std::vector<size_t> key = std::vector<std::vector<size_t>>{{}, {0}, {0, 1}}[seed % 3];
    const auto draw = [&] {
      std::vector<Pair> rows;
      for (i32 a = -2; a < 3; ++a) {
        if (random() % 3 != 0) {
          rows.emplace_back(key.empty() ? a / 2 : a, random() % 2);
        }
      }
      std::shuffle(rows.begin(), rows.end(), random);
      return rows;
    };
    std::vector<Pair> rows = draw();
    std::multiset<Pair> target(rows.begin(), rows.end());
    NettingBench bench(key);
    for (u32 statement = 0; statement < 6; ++statement) {
      const std::vector<Pair> next = draw();
      for (size_t i = 0; i < std::max(rows.size(), next.size()); ++i) {
        bench.change(statement / 2, i < rows.size() ? std::optional(rows[i]) : std::nullopt,
                     i < next.size() ? std::optional(next[i]) : std::nullopt);
      }
      rows = next;
    }
    bench.apply_to(target);
    ASSERT_EQ(target, std::multiset<Pair>(rows.begin(), rows.end())) << "seed " << seed;
  }
}

}  // namespace
}  // namespace trnkit
