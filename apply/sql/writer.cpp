#include "apply/sql/writer.hpp"

#include <algorithm>
#include <atomic>

#include "apply/encoders/encoder.hpp"
#include "apply/ledger.hpp"
#include "apply/row_text.hpp"

namespace trnkit {
namespace {

constexpr size_t side_of(Action action) { return action == Action::remove ? 0 : 1; }

const char* verb(Action action) {
  return action == Action::insert ? "insert" : action == Action::update ? "update" : "delete";
}

std::span<const u32> places_of(const BudgetedArray<u32>& places) {
  return {places.begin(), places.size()};
}

OnError policy_for(const ErrorPolicy& policy, Action action, RowRefused::Cause cause) {
  if (cause == RowRefused::Cause::value || cause == RowRefused::Cause::too_long) {
    return cause == RowRefused::Cause::value ? policy.value : policy.too_long;
  }
  return action == Action::insert   ? policy.insert
         : action == Action::update ? policy.update
                                    : policy.remove;
}

std::string row_as_json(const Table& table, const RowLayout& layout, const RowImage& image) {
  ChangeBatch batch;
  batch.commits.emplace_back();
  batch.changes.push_back({.table = &table, .layout = &layout, .after = image});
  const Buffer line = make_row_encoder("json", table, {})->encode(batch);
  return std::string(line.chars().substr(0, line.size() - 1));
}

// Where the transaction around the middle of [first, end) begins, or else where it ends.
size_t transaction_boundary(const Pending& pending, size_t first, size_t end) {
  const size_t middle = first + (end - first) / 2;
  const Lsn commit = pending[middle].commit;
  size_t at = middle;
  while (at > first && pending[at - 1].commit == commit) {
    --at;
  }
  if (at == first) {
    while (at < end && pending[at].commit == commit) {
      ++at;
    }
  }
  return at;
}

}  // namespace

void Rejections::restore(const Ledger& ledger, std::map<std::string, u64> counts) {
  counts_ = std::move(counts);
  for (const auto& [name, value] : ledger) {
    if (const std::optional<ObjectId> table = table_of_entry(kSuspended, name)) {
      suspended_.insert(*table);
    }
  }
}

bool Rejections::is_suspended(ObjectId table) const {
  const std::scoped_lock lock(mutex_);
  return suspended_.contains(table);
}

void Rejections::set_suspended(ObjectId table, bool suspended) {
  const std::scoped_lock lock(mutex_);
  if (suspended) {
    suspended_.insert(table);
  } else {
    suspended_.erase(table);
  }
}

u64 Rejections::count(const std::string& table) {
  const std::scoped_lock lock(mutex_);
  return ++counts_[table];
}

// Throws RowRefused unless the target takes every row.
void SqlWriter::write(const Rows& rows, Action action, size_t side) {
  constexpr size_t kChunkBytes = 256 << 10;
  if (rows.places.empty() || rejections_.is_suspended(rows.table.source.id)) {
    return;
  }
  std::span<const u32> rest = rows.places;
  const size_t rows_per_chunk = 1 + kChunkBytes * rows.pending.size() / rows.pending.bytes();
  const auto next = [&]() -> std::optional<std::span<const u32>> {
    const std::span<const u32> some = rest.first(std::min(rest.size(), rows_per_chunk));
    rest = rest.subspan(some.size());
    return some.empty() ? std::nullopt : std::optional(some);
  };
  const auto encode = [&](std::span<const u32> places) {
    TupleEncoder encoder(rows.table, action, options_);
    Buffer chunk;
    for (const u32 place : places) {
      const Pending::Item& item = rows.pending[place];
      encoder.append(chunk, *item.layout, rows.pending.image(item, side));
    }
    return chunk;
  };
  const u64 found =
      session_.database().write(rows.table, action, rows.places.size(), [&](const ChunkSink& sink) {
        if (rest.size() <= rows_per_chunk) {
          return sink(encode(rest).view());
        }
        run_ordered(workers_, next, encode, [&](const Buffer& chunk) { sink(chunk.view()); });
      });
  if (found < rows.places.size()) {
    throw RowRefused(RowRefused::Cause::missing, action == Action::insert
                                                     ? "the target passed over the row"
                                                     : "the target has no such row");
  }
  if (found > rows.places.size()) {
    throw RowRefused(RowRefused::Cause::constraint, "several rows of the target have this key");
  }
}

bool SqlWriter::succeeds_at_once(const std::function<void()>& writes) {
  return !session_.attempt([&] { session_.database().write_ahead(writes); });
}

void SqlWriter::write_netted(const Pending& pending, Tables tables,
                             const std::vector<NetChanges>& netted) {
  const auto write_all = [&] {
    for (const NetChanges& changes : netted) {
      const Rows removes = {pending, *tables[changes.table], places_of(changes.removes)};
      write(removes, Action::remove, 0);
      write(removes.part(places_of(changes.updates)), Action::update, 1);
      write(removes.part(places_of(changes.inserts)), Action::insert, 1);
    }
  };
  if (netted.empty() || succeeds_at_once(write_all)) {
    return;
  }
  for (const NetChanges& changes : netted) {
    const Rows removes = {pending, *tables[changes.table], places_of(changes.removes)};
    write_carefully(removes, Action::remove);
    update_carefully(removes.part(places_of(changes.updates)));
    write_carefully(removes.part(places_of(changes.inserts)), Action::insert);
  }
}

// A transaction whose rows collide on the way, as in a swap, is netted instead.
void SqlWriter::write_in_order(const Pending& pending, Tables tables, size_t first, size_t end) {
  if (first == end || succeeds_at_once([&] { write_each(pending, tables, first, end); })) {
    return;
  }
  const size_t boundary = transaction_boundary(pending, first, end);
  if (boundary == end) {
    return write_netted(pending, tables, pending.net(first, end));
  }
  write_in_order(pending, tables, first, boundary);
  write_in_order(pending, tables, boundary, end);
}

void SqlWriter::write_each(const Pending& pending, Tables tables, size_t first, size_t end) {
  constexpr size_t kMostTogether = 65536;
  std::vector<u32> places;
  for (size_t at = first; at < end; at += places.size()) {
    const Pending::Item& item = pending[at];
    places.assign(1, at);
    for (size_t next = at + 1; next < end && next - at < kMostTogether && item.op != Op::update &&
                               pending[next].op == item.op && pending[next].table == item.table;
         ++next) {
      places.push_back(next);
    }
    const Rows rows = {pending, *tables[item.table], places};
    if (item.op == Op::update && !rows.table.key.empty() && !pending.changes_key(item)) {
      write(rows, Action::update, 1);
      continue;
    }
    if (item.has(0)) {
      write(rows, Action::remove, 0);
    }
    if (item.has(1)) {
      write(rows, Action::insert, 1);
    }
  }
}

void SqlWriter::narrow(const Rows& rows, Action action, const OnRefusal& on_refusal) {
  if (rows.places.empty()) {
    return;
  }
  const auto refusal = session_.attempt([&] { write(rows, action, side_of(action)); });
  if (refusal && rows.places.size() == 1) {
    on_refusal(rows, *refusal);
  } else if (refusal) {
    const size_t half = rows.places.size() / 2;
    narrow(rows.part(rows.places.first(half)), action, on_refusal);
    narrow(rows.part(rows.places.subspan(half)), action, on_refusal);
  }
}

void SqlWriter::write_carefully(const Rows& rows, Action action) {
  narrow(rows, action,
         [&](const Rows& row, const RowRefused& refusal) { handle(row, action, refusal); });
}

// Rows that trade the values of a unique index can only all leave and then all return.
bool SqlWriter::replace(const Rows& rows) {
  return !session_.attempt([&] {
    write(rows, Action::remove, 1);
    write(rows, Action::insert, 1);
  });
}

void SqlWriter::update_carefully(const Rows& rows) {
  constexpr size_t kFewTrades = 64;
  struct ManyTrades {};
  std::vector<u32> trades;
  bool may_replace_all = true;
  const auto collect = [&](const Rows& row, const RowRefused& refusal) {
    if (refusal.cause() != RowRefused::Cause::duplicate) {
      return handle(row, Action::update, refusal);
    }
    trades.push_back(row.places[0]);
  };
  // Each search for a trading row takes many statements, so past a few all the rest are replaced.
  std::span<const u32> rest = rows.places;
  while (!rest.empty()) {
    try {
      narrow(rows.part(rest), Action::update, [&](const Rows& row, const RowRefused& refusal) {
        collect(row, refusal);
        if (may_replace_all && trades.size() == kFewTrades) {
          rest = {row.places.data() + 1, rest.data() + rest.size()};
          throw ManyTrades();
        }
      });
      rest = {};
    } catch (const ManyTrades&) {
      may_replace_all = false;
      std::vector<u32> all = trades;
      all.append_range(rest);
      if (replace(rows.part(all))) {
        return;
      }
    }
  }
  if (!trades.empty() && !replace(rows.part(trades))) {
    write_carefully(rows.part(trades), Action::update);
  }
}

void SqlWriter::handle(const Rows& row, Action action, const RowRefused& refusal) {
  const ErrorPolicy& errors = options_.sql.errors;
  OnError policy = policy_for(errors, action, refusal.cause());
  if (policy == OnError::repair) {
    const bool upsert = action == Action::insert && refusal.cause() == RowRefused::Cause::duplicate;
    const bool missing = action != Action::insert && refusal.cause() == RowRefused::Cause::missing;
    if (missing && action == Action::remove) {
      return;
    }
    const Action instead = upsert ? Action::update : Action::insert;
    if ((upsert || missing) && !row.table.key.empty() &&
        !session_.attempt([&] { write(row, instead, 1); })) {
      return;
    }
    policy = OnError::log;
  }
  const u64 count = rejections_.count(row.table.name.text());
  const bool escalates =
      policy == OnError::log && errors.escalate_after != 0 && count >= errors.escalate_after;
  reject(row, action, refusal, escalates ? errors.escalation : policy);
}

void SqlWriter::reject(const Rows& row, Action action, const RowRefused& refusal, OnError policy) {
  const Table& source = row.table.source;
  const Pending::Item& item = row.pending[row.places[0]];
  const RowImage image = row.pending.image(item, side_of(action));
  RowDecoder decoder;
  const std::string key =
      describe_row(source, row_key(source), decoder.decode(*item.layout, image));
  if (policy == OnError::stop) {
    throw Error("{}: cannot {} the row with {} (commit {}): {}", row.table.name.text(),
                verb(action), key, item.commit, refusal.what());
  }
  session_.reject({.table = row.table.name.text(),
                   .commit = item.commit,
                   .operation = verb(action),
                   .key = key,
                   .row = row_as_json(source, *item.layout, image),
                   .error = refusal.what()});
  if (policy == OnError::suspend) {
    rejections_.set_suspended(source.id, true);
    session_.store({{entry_name(Rejections::kSuspended, source.id), row.table.name.text()}});
  }
}

void SqlWriter::write_slice(const SqlTable& table, const LoadSlice& slice) {
  if (slice.first_part == slice.end_part || rejections_.is_suspended(table.source.id)) {
    return;
  }
  size_t part = slice.first_part;
  std::atomic<u64> rows = 0;
  const auto next = [&] { return part < slice.end_part ? std::optional(part++) : std::nullopt; };
  const auto encode = [&](size_t which) {
    const ChangeBatch batch = slice.scan.read(which);
    TupleEncoder encoder(table, Action::insert, options_);
    Buffer chunk;
    for (const Change& change : batch.changes) {
      encoder.append(chunk, *change.layout, change.after);
    }
    rows += batch.changes.size();
    return chunk;
  };
  const auto refused = session_.attempt([&] {
    const u64 written =
        session_.database().write(table, Action::insert, ~size_t{0}, [&](const ChunkSink& sink) {
          run_ordered(workers_, next, encode, [&](const Buffer& chunk) { sink(chunk.view()); });
        });
    if (written != rows) {
      throw RowRefused(RowRefused::Cause::missing, "the target passed over a row");
    }
  });
  for (part = slice.first_part; refused && part < slice.end_part; ++part) {
    const auto batch = std::make_shared<const ChangeBatch>(slice.scan.read(part));
    const SqlTable* tables[] = {&table};
    Pending pending;
    pending.add({batch, batch->changes});
    write_netted(pending, tables, pending.net(0, pending.size()));
  }
}

}  // namespace trnkit
