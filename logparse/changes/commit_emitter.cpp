#include "logparse/changes/commit_emitter.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "logparse/changes/logged_key.hpp"

namespace trnkit {
namespace {

bool is_wanted(const Held& held) {
  if (held.op == Op::ddl && held.old_version != nullptr && held.old_version->selected) {
    return true;
  }
  return held.version != nullptr && held.version->selected;
}

std::string place_of_change(const Held& held) {
  if (held.version == nullptr) {
    return fmt::format("at {}", held.lsn);
  }
  return fmt::format("table {} at {}", held.version->table->qualified_name(), held.lsn);
}

[[noreturn, gnu::noinline]] void throw_unsupported(const Held& held) {
  throw InputError("{}: {}", place_of_change(held), refusal(*held.version->table));
}

const Table* table_of(const TableVersion* version) {
  return version == nullptr ? nullptr : version->table;
}

}  // namespace

void CommitEmitter::start(Transaction& transaction, const Commit& commit) {
  if (!transaction.fragments.empty()) {
    values_.add_unlogged_updates(database_, transaction);
  }
  if (options_.on_loss) [[unlikely]] {
    give_up_faults(transaction);
  }
  if (transaction.needs_review) {
    review(transaction);
  }
  values_.index(transaction);
  reader_.reset();
  transaction_ = &transaction;
  commit_ = commit;
  next_ = 0;
  last_lsn_ = {};
}

// For salvage: what would stop the run is reported and hidden.
void CommitEmitter::give_up_faults(Transaction& transaction) const {
  for (Held& held : transaction.held) {
    const bool is_fault = held.has(Held::is_fault);
    if (!is_fault && (!held.is_row() || held.rowset->layout != nullptr)) {
      continue;
    }
    if (held.version == nullptr || held.version->selected) {
      options_.on_loss(table_of(held.version), is_fault ? transaction.before(held).chars()
                                                        : held.version->table->unsupported);
    }
    held.flags |= Held::hidden;
  }
}

void CommitEmitter::review(Transaction& transaction) {
  for (const Held& held : transaction.held) {
    if (held.has(Held::is_fault) && !held.has(Held::hidden) &&
        (held.version == nullptr || held.version->selected)) {
      throw InputError("{}: {}", place_of_change(held), transaction.before(held).chars());
    }
    if (held.has(Held::unknown) && !held.has(Held::hidden) && is_wanted(held) &&
        !options_.partial) {
      throw InputError("{}: the whole row is not known, since {}; --partial gives what is known",
                       place_of_change(held), transaction.after(held).chars());
    }
  }
  // Events for DDL were added late. Numbering makes the sort stable with no extra memory.
  const auto order = [](const Held& held) { return std::pair(held.lsn, held.number); };
  for (size_t i = 0; i < transaction.held.size(); ++i) {
    transaction.held[i].number = i;
  }
  if (!std::ranges::is_sorted(transaction.held, {}, order)) {
    std::ranges::sort(transaction.held, {}, order);
  }
}

// The images of the next changes follow these, so one copy serves many.
inline const u8* CommitEmitter::stored_images(const Held& held, BatchBuilder& builder) {
  constexpr size_t kMostAhead = size_t{8} << 10;
  const size_t size = size_t{held.before_size} + held.after_size;
  if (held.offset < stored_offset_ || held.offset + size > stored_offset_ + stored_.size()) {
    const ByteView rest = transaction_->bytes.view().from(held.offset);
    const size_t ahead = transaction_->needs_review ? 0 : std::min(rest.size(), kMostAhead);
    stored_ = builder.store(rest.first(std::max(size, ahead)));
    stored_offset_ = held.offset;
  }
  return stored_.data() + (held.offset - stored_offset_);
}

[[gnu::always_inline]] inline void CommitEmitter::add_images(const Held& held, Change& change,
                                                             BatchBuilder& builder) {
  change.layout = held.rowset->layout;
  if (change.layout == nullptr) [[unlikely]] {
    throw_unsupported(held);
  }
  if (held.has(Held::unknown)) [[unlikely]] {
    attach_logged_key(*held.rowset, transaction_->before(held), attached_);
    change.before.attached = builder.take(attached_);
    change.after.attached = held.op == Op::update ? change.before.attached : ByteView();
    return;
  }
  const u8* images = stored_images(held, builder);
  change.before.record = {images, held.before_size};
  change.after.record = {images + held.before_size, held.op == Op::remove ? 0 : held.after_size};
  if (LargeValueReader::may_attach(*held.rowset, options_)) {
    attach_large_values(held, change, builder);
  }
}

void CommitEmitter::fill(BatchBuilder& builder) {
  ChangeBatch& batch = builder.batch();
  bool has_commit = false;
  stored_ = {};
  stored_offset_ = 0;
  const auto commit = static_cast<u32>(batch.commits.size());
  const std::span<const Held> all(transaction_->held);
  for (const Held& held : all.subspan(next_)) {
    if (held.has(Held::hidden | Held::is_fault)) {
      continue;
    }
    const bool wanted = is_wanted(held);
    if (wanted && builder.full()) {
      next_ = &held - all.data();
      return;
    }
    seq_ = std::exchange(last_lsn_, held.lsn) == held.lsn ? seq_ + 1 : 1;
    if (!wanted) {
      continue;
    }
    if (!std::exchange(has_commit, true)) {
      batch.commits.push_back(commit_);
    }
    Change& change = builder.add_change();
    change.op = held.op;
    change.half_of_update = held.has(Held::half_of_update);
    change.commit = commit;
    change.seq = seq_;
    change.lsn = held.lsn;
    change.table = table_of(held.version);
    if (held.op == Op::ddl) {
      change.ddl = &database_.catalog.archive().changes.emplace_back(
          SchemaChange{table_of(held.old_version), change.table});
      change.table = change.table != nullptr ? change.table : change.ddl->before;
    } else if (held.op != Op::truncate) {
      add_images(held, change, builder);
    }
  }
  transaction_ = nullptr;
}

void CommitEmitter::attach_large_values(const Held& held, Change& change, BatchBuilder& builder) {
  const size_t index = &held - transaction_->held.begin();
  if (!reader_) {
    reader_.emplace(database_.pages, std::vector<const FragmentJournal*>{&transaction_->fragments},
                    options_);
  }
  try {
    if (held.op != Op::insert) {
      reader_->attach(
          *held.rowset, change.before.record,
          [&](ByteView pointer) { return values_.moment_of_before(pointer, index); }, attached_);
      change.before.attached = builder.take(attached_);
    }
    if (held.op != Op::remove) {
      reader_->attach(
          *held.rowset, change.after.record,
          [&](ByteView pointer) { return values_.moment_of_after(pointer, index); }, attached_);
      change.after.attached = builder.take(attached_);
    }
  } catch (InputError& error) {
    error.add_context(place_of_change(held));
    throw;
  }
}

}  // namespace trnkit
