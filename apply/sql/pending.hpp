// Row changes on their way to a SQL target, and what they come to once netted.
#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "apply/change_run.hpp"

namespace trnkit {

// What a stretch of changes does to one table, as places in Pending. Applied in this order.
struct NetChanges {
  u32 table = 0;
  BudgetedArray<u32> removes;  // of their before images
  BudgetedArray<u32> updates;  // to their after images
  BudgetedArray<u32> inserts;
};

// A copy of some changes in their order, which spills past the memory budget. All changes of a
// table must be of one version of it.
class Pending {
 public:
  struct Item {
    const RowLayout* layout;
    u64 at;  // in the arena: the before image, the after image, and their keys if not integers
    u32 sizes[4];
    u32 key_sizes[2];
    u64 keys[2];  // of both images: an integer key in its order, or else a hash
    Lsn commit;
    u32 table;
    Op op;

    bool has(size_t side) const { return op != (side == 0 ? Op::insert : Op::remove); }
  };

  struct TableChanges {
    const Table* table;
    std::vector<size_t> key;
    bool integer_key;
    std::optional<size_t> identity;
    i64 highest_identity = 0;  // among the rows that were deleted
  };

  void add(const ChangeRun& run);
  void clear();

  size_t size() const { return items_.size(); }
  size_t bytes() const { return arena_.size() + items_.size() * sizeof(Item); }
  const Item& operator[](size_t place) const { return items_[place]; }
  const std::vector<TableChanges>& tables() const { return tables_; }

  // Side 0 is the row before and side 1 the row after.
  RowImage image(const Item& item, size_t side) const;
  bool changes_key(const Item& item) const;

  // Nets the changes in [first, end), which must not begin or end inside a statement.
  std::vector<NetChanges> net(size_t first, size_t end) const;

 private:
  class Netter;

  u32 slot_of(const Table& table);
  void add_key(Item& item, size_t side, const RowImage& image);
  ByteView key_bytes(const Item& item, size_t side) const;

  BudgetedArray<Item> items_;
  Buffer arena_;
  std::vector<TableChanges> tables_;
  std::unordered_map<ObjectId, u32> slots_;
  u32 last_slot_ = 0;
  std::vector<std::shared_ptr<const void>> schemas_;
  RowDecoder decoder_;
};

}  // namespace trnkit
