// What the JSON formats share: a plan for each version of a table, and the loop over a run.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include <absl/container/flat_hash_map.h>

#include "apply/encoders/json_row.hpp"
#include "apply/encoders/messages.hpp"
#include "apply/encoders/position.hpp"
#include "apply/row_key.hpp"

namespace trnkit {

struct TableMessagePlan {
  TableMessagePlan(const Table& table, const EncoderOptions& options, const JsonStyle& style)
      : topic(topic_name(options, table)),
        row(table, style),
        key(table, style, row_key(table)),
        has_key(!row_key(table).empty()) {}

  std::string topic;
  JsonRowPlan row;
  JsonRowPlan key;
  bool has_key;
};

// The decoded images of one change at a time. Each thread needs its own.
class ChangeImages {
 public:
  void decode(const Change& change) {
    const bool has_before = change.op == Op::update || change.op == Op::remove;
    const bool has_after = change.op == Op::update || change.op == Op::insert;
    before = has_before ? old_decoder_.decode(*change.layout, change.before) : Cells{};
    after = has_after ? new_decoder_.decode(*change.layout, change.after) : Cells{};
    whole_ = true;
  }

  // The other half's row, for a key change that was split. Empty for any other change.
  std::span<const Cell> counterpart(const Change& change) {
    if (change.op == Op::remove && !change.after.empty()) {
      return new_decoder_.decode(*change.layout, change.after);
    }
    if (change.op == Op::insert && !change.before.empty()) {
      return old_decoder_.decode(*change.layout, change.before);
    }
    return {};
  }

  std::span<const Cell> current() const { return after.empty() ? before : after; }

  void append(Buffer& out, const JsonRowPlan& plan, std::span<const Cell> cells) {
    whole_ &= plan.append(out, cells, scratch_);
  }

  // Begins a message, up to its value.
  void begin(MessageWriter& out, const TableMessagePlan& plan, const Change& change) {
    out.begin(plan.topic, &change);
    if (out.has_keys() && has_key(plan, change)) {
      append(out.bytes, plan.key, current());
    }
    out.begin_value();
  }

  static bool has_key(const TableMessagePlan& plan, const Change& change) {
    return change.op < Op::truncate && plan.has_key;
  }

  void append_incomplete(Buffer& out, const Table& table) const {
    if (!whole_) [[unlikely]] {
      append_incomplete_columns(out, table, before, after);
    }
  }

  std::span<const Cell> before;
  std::span<const Cell> after;

 private:
  using Cells = std::span<const Cell>;

  RowDecoder old_decoder_;
  RowDecoder new_decoder_;
  Buffer scratch_;
  bool whole_ = true;
};

// Writer has a Plan made from (table, options), and is made for each run from (work, options, out).
// It then gets start_commit(commit) for each commit, write(change, plan) for each change, and
// finish().
template <class Writer>
class PlannedFormat : public MessageFormat {
 public:
  explicit PlannedFormat(EncoderOptions options) : options_(std::move(options)) {}

  void write(const MessageRun& work, MessageWriter& out) const override {
    const ChangeBatch& batch = *work.run.batch;
    const size_t count = work.run.changes.size();
    out.bytes.room(expected_size(count));
    Writer writer(work, options_, out);
    Seen seen = take_seen(batch.schemas);
    const Table* table = nullptr;
    const Plan* plan = nullptr;
    const Change* change = work.run.changes.data();
    try {
      for (size_t commit = ~size_t{0}, left = count; left != 0; --left, ++change) {
        if (change->table != table) [[unlikely]] {
          table = change->table;
          std::shared_ptr<const Plan>& known = seen.plans[table];
          known = known != nullptr ? known : shared_plan(*table);
          plan = known.get();
        }
        if (std::exchange(commit, change->commit) != change->commit) {
          writer.start_commit(batch.commits[commit]);
          warn_of_unknown_zone(batch.commits[commit], work.is_load);
        }
        writer.write(*change, *plan);
      }
    } catch (InputError& error) {
      error.add_context(describe_change(*change));
      throw;
    }
    writer.finish();
    bytes_per_change_ = count == 0 ? bytes_per_change_.load() : out.bytes.size() / count;
    const std::lock_guard lock(mutex_);
    spare_seen_.push_back(std::move(seen));
  }

 private:
  using Plan = Writer::Plan;

  // A table's address can be used again once its batches are gone, so a copy tells which it was.
  struct Known {
    Table table;
    Plan plan;
  };

  // Plans by address, which holds while the owner lives. A run has one to itself: no lock.
  struct Seen {
    std::shared_ptr<const void> owner;
    absl::flat_hash_map<const Table*, std::shared_ptr<const Plan>> plans;
  };

  Seen take_seen(const std::shared_ptr<const void>& owner) const {
    const std::lock_guard lock(mutex_);
    if (spare_seen_.empty()) {
      return {owner};
    }
    Seen seen = std::move(spare_seen_.back());
    spare_seen_.pop_back();
    return owner != nullptr && seen.owner == owner ? std::move(seen) : Seen{owner};
  }

  std::shared_ptr<const Plan> shared_plan(const Table& table) const {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<const Known>& known = known_[table.id];
    if (known == nullptr || !(known->table == table)) {
      known = std::make_shared<const Known>(Known{table, Plan(table, options_)});
    }
    return {known, &known->plan};
  }

  size_t expected_size(size_t changes) const {
    constexpr size_t kMostGuessed = size_t{32} << 20;
    constexpr size_t kSpare = 4096;
    return std::min(changes * bytes_per_change_ * 9 / 8, kMostGuessed) + kSpare;
  }

  void warn_of_unknown_zone(const Commit& commit, bool is_load) const {
    if (Writer::kNeedsUtc && !commit.time.offset && !is_load && options_.observer != nullptr &&
        !warned_.exchange(true)) {
      options_.observer->warn(kUnknownZoneWarning);
    }
  }

  EncoderOptions options_;
  mutable std::mutex mutex_;
  mutable absl::flat_hash_map<ObjectId, std::shared_ptr<const Known>> known_;
  mutable std::vector<Seen> spare_seen_;
  mutable std::atomic<size_t> bytes_per_change_ = 0;
  mutable std::atomic<bool> warned_ = false;
};

}  // namespace trnkit
