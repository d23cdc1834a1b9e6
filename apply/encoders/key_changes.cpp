#include "apply/encoders/key_changes.hpp"

#include <algorithm>
#include <map>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "apply/columns.hpp"
#include "apply/row_key.hpp"
#include "logparse/rows/neutral_type.hpp"
#include "logparse/rows/value.hpp"

namespace trnkit {
namespace {

// A row moves when its clustering key changes, which is logged as a delete and an insert. Text
// can change its letter case or blanks and stay where it is.
bool updates_can_change_key(const Table& table) {
  const auto is_clustered_key = [](const Index& index) { return index.primary && index.clustered; };
  const auto is_number = [&](size_t column) {
    const Neutral kind = neutral_type(table.columns[column].type).kind;
    return kind <= Neutral::timestamp || kind == Neutral::uuid;
  };
  return !row_key(table).empty() &&
         !(std::any_of(table.indexes.begin(), table.indexes.end(), is_clustered_key) &&
           std::all_of(table.key.begin(), table.key.end(), is_number));
}

size_t hash_of_bytes(const Buffer& bytes) { return std::hash<std::string_view>{}(bytes.chars()); }

// The key changes of one table that wait. Their rows are copied, so that they can spill.
struct HeldKeyChanges {
  struct Update {
    Change change;                  // without its rows
    std::array<size_t, 5> offsets;  // of the four parts of its images, and their end
    bool removes = true;
    bool puts = true;
  };

  void hold(const Change& change, bool removes) {
    Update update{change, {rows.size()}, removes};
    size_t part = 0;
    for (const ByteView bytes : {change.before.record, change.before.attached, change.after.record,
                                 change.after.attached}) {
      rows.append(bytes);
      update.offsets[++part] = rows.size();
    }
    updates.push_back(update);
  }

  Change restore(const Update& update) const {
    const auto part = [&](size_t number) {
      return rows.view().first(update.offsets[number + 1]).from(update.offsets[number]);
    };
    Change change = update.change;
    change.before = {part(0), part(1)};
    change.after = {part(2), part(3)};
    return change;
  }

  Buffer rows;
  BudgetedArray<Update> updates;
  absl::flat_hash_set<size_t> key_hashes;
  absl::flat_hash_map<size_t, size_t> update_by_row_hash;  // of the row that it puts
};

}  // namespace

class KeyChangeSplitter::State {
 public:
  ChangeRun split(const ChangeRun& run) {
    if (held_.empty() && !has_key_change(run) && shift_ == 0) {
      return run;
    }
    owners_.push_back(run.batch->schemas);
    for (const Change& change : run.changes) {
      const Commit& commit = run.batch->commits[change.commit];
      if (commit.lsn != commit_.lsn) {
        release_all();
        commit_ = commit;
      }
      take(change);
    }
    const bool ended = ends_transaction(run);
    if (ended) {
      release_all();
    }
    return result(run.batch, ended);
  }

  ChangeRun finish() {
    release_all();
    return result(nullptr, true);
  }

 private:
  bool has_key_change(const ChangeRun& run) {
    checked_table_ = nullptr;
    return std::any_of(run.changes.begin(), run.changes.end(),
                       [this](const Change& change) { return changes_key(change); });
  }

  void check_table(const Table& table) {
    if (std::exchange(checked_table_, &table) != &table) {
      key_ = row_key(table);
      key_can_change_ = updates_can_change_key(table);
    }
  }

  bool changes_key(const Change& change) {
    if (change.op != Op::update) {
      return false;
    }
    check_table(*change.table);
    return key_can_change_ && read_key(change, change.before, old_) &&
           read_key(change, change.after, new_) && old_.view() != new_.view();
  }

  bool read_key(const Change& change, const RowImage& image, Buffer& out) {
    const std::span<const Cell> cells = decoder_.decode(*change.layout, image);
    out.clear();
    check_table(*change.table);
    for (const size_t column : key_) {
      if (cells[column].state != CellState::value) {
        return false;
      }
      append_key_part(out, change.table->columns[column].type, cells[column].bytes);
    }
    return true;
  }

  void read_row(const Change& change, const RowImage& image, Buffer& out) {
    out.clear();
    const Column* column = change.table->columns.data();
    for (const Cell& cell : decoder_.decode(*change.layout, image)) {
      const bool counts = cell.state == CellState::value && !describes_event(*column);
      append_key_part(out, column++->type, counts ? std::optional(cell.bytes) : std::nullopt);
    }
  }

  void take(Change change) {
    if (std::exchange(shifted_lsn_, change.lsn) != change.lsn) {
      shift_ = 0;
    }
    if (changes_key(change)) {
      hold(change);
      return;
    }
    if (const auto found = held_.find(change.table->id); found != held_.end()) {
      const RowImage& image = change.op == Op::insert ? change.after : change.before;
      if (change.op >= Op::truncate || !read_key(change, image, old_) ||
          found->second.key_hashes.contains(hash_of_bytes(old_))) {
        shift_ += release(found->second, change.lsn, change.seq + shift_);
        held_.erase(found);
      }
    }
    change.seq += shift_;
    emit(change);
  }

  void hold(const Change& change) {
    HeldKeyChanges& held = held_[change.table->id];
    held.key_hashes.insert({hash_of_bytes(old_), hash_of_bytes(new_)});
    read_row(change, change.before, old_);
    bool cancels = false;
    if (const auto node = held.update_by_row_hash.extract(hash_of_bytes(old_))) {
      HeldKeyChanges::Update& earlier = held.updates[node.mapped()];
      const Change restored = held.restore(earlier);
      read_row(restored, restored.after, new_);
      cancels = old_.view() == new_.view();
      earlier.puts = !cancels;
    }
    read_row(change, change.after, new_);
    held.update_by_row_hash[hash_of_bytes(new_)] = held.updates.size();
    held.hold(change, !cancels);
  }

  // Returns the number of changes.
  u32 release(HeldKeyChanges& held, Lsn lsn, u32 first_seq) {
    u32 seq = first_seq;
    for (const Op op : {Op::remove, Op::insert}) {
      for (const HeldKeyChanges::Update& update : held.updates) {
        if (op == Op::remove ? update.removes : update.puts) {
          Change half = held.restore(update);
          half.op = op;
          half.half_of_update = true;
          half.lsn = lsn;
          half.seq = seq++;
          emit(half);
        }
      }
    }
    out_.arenas.push_back(std::move(held.rows));
    return seq - first_seq;
  }

  // Only the events of DDL can have the commit's own LSN, and they have released their table.
  void release_all() {
    for (auto& [table, held] : held_) {
      release(held, commit_.lsn, 1);
    }
    held_.clear();
    shift_ = 0;
  }

  void emit(Change change) {
    if (out_.commits.empty() || out_.commits.back().lsn != commit_.lsn) {
      out_.commits.push_back(commit_);
    }
    change.commit = out_.commits.size() - 1;
    out_.changes.push_back(change);
  }

  ChangeRun result(std::shared_ptr<const void> source, bool ended) {
    auto owners = std::make_shared<std::vector<std::shared_ptr<const void>>>(owners_);
    owners->push_back(std::move(source));
    out_.schemas = std::move(owners);
    out_.ends_at_commit = ended;
    owners_.erase(held_.empty() ? owners_.begin() : std::unique(owners_.begin(), owners_.end()),
                  owners_.end());
    checked_table_ = nullptr;
    return whole_run(std::exchange(out_, {}));
  }

  std::map<ObjectId, HeldKeyChanges> held_;
  std::vector<std::shared_ptr<const void>> owners_;  // of the schemas of what is held
  Commit commit_;
  ChangeBatch out_;
  Lsn shifted_lsn_;
  u32 shift_ = 0;  // how many released halves have taken numbers under shifted_lsn_
  const Table* checked_table_ = nullptr;
  std::vector<size_t> key_;
  bool key_can_change_ = false;
  RowDecoder decoder_;
  Buffer old_;
  Buffer new_;
};

KeyChangeSplitter::KeyChangeSplitter() : state_(std::make_unique<State>()) {}
KeyChangeSplitter::~KeyChangeSplitter() = default;

ChangeRun KeyChangeSplitter::split(const ChangeRun& run) { return state_->split(run); }
ChangeRun KeyChangeSplitter::finish() { return state_->finish(); }

}  // namespace trnkit
