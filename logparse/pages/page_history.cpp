#include "logparse/pages/page_history.hpp"

#include <algorithm>
#include <optional>

#include "base/error.hpp"
#include "logparse/pages/redo.hpp"
#include "logparse/pages/rewind.hpp"
#include "logparse/records/log_reader.hpp"

namespace trnkit {

// Copies the window's records, and links each to those that undoing it takes.
class PageHistory::Indexer {
 public:
  explicit Indexer(const PageHistory& history) : history_(history) {}

  void run() {
    Workers workers(1);
    Observer silent;
    LogReader reader(history_.chain_.log, history_.window_start_, history_.window_end_, workers,
                     silent);
    while (const std::optional<LogChunk> chunk = reader.next()) {
      chunk->for_each_record([this](const Record& record, const LogBlock&) { add(record); });
    }
  }

 private:
  struct Open {
    std::vector<u64> modifies;  // that are not cancelled
    u64 last_copy = kNone;
  };

  void add(const Record& record) {
    const Operation operation = record.operation();
    if (operation == Operation::commit_xact || operation == Operation::abort_xact) {
      open_.erase(record.transaction());
    }
    if (!affects_rows(record)) {
      return;
    }
    const u64 index = history_.entries_.size();
    u64& latest = history_.latest_.try_emplace(record.page(), kNone).first->second;
    history_.entries_.push_back({record.lsn, static_cast<u32>(record.bytes.size()),
                                 history_.bytes_.size(), latest, link(record, index)});
    history_.bytes_.append(record.bytes);
    latest = index;
  }

  u64 link(const Record& record, u64 index) {
    if (record.transaction() == TransactionId{}) {
      return kNone;
    }
    switch (record.operation()) {
      case Operation::modify_row:
      case Operation::modify_columns:
        if (record.is_compensation()) {
          return take_cancelled(record);
        }
        open_[record.transaction()].modifies.push_back(index);
        return kNone;
      case Operation::insert_rows:
        if (record[record::row::kRowset] == RowsetId{}) {
          return std::exchange(open_[record.transaction()].last_copy, index);
        }
        return kNone;
      case Operation::delete_split:
        return std::exchange(open_[record.transaction()].last_copy, kNone);
      default:
        return kNone;
    }
  }

  u64 take_cancelled(const Record& compensation) {
    const Lsn previous = compensation[record::kPreviousLsn];
    std::vector<u64>& modifies = open_[compensation.transaction()].modifies;
    while (!modifies.empty() && history_.entries_[modifies.back()].lsn > previous) {
      const u64 index = modifies.back();
      modifies.pop_back();
      if (history_.record_of(history_.entries_[index])[record::kPreviousLsn] == previous) {
        return index;
      }
    }
    return kNone;
  }

  const PageHistory& history_;
  absl::flat_hash_map<TransactionId, Open> open_;
};

PageHistory::PageHistory(const Chain& chain, Lsn window_start)
    : chain_(chain),
      saved_(dynamic_cast<const SavedBase*>(chain.base.get())),
      window_start_(window_start) {
  const Base::Facts& base = chain.base->facts();
  window_end_ = base.is_data_file ? chain.log.end : std::min(base.end, chain.log.end);
}

Record PageHistory::record_of(const Entry& entry) const {
  return {entry.lsn, bytes_.view().sub(entry.offset, entry.size)};
}

// Newest first.
std::vector<const PageHistory::Entry*> PageHistory::entries_of(PageId id) const {
  std::call_once(indexed_, [this] {
    latest_.clear();  // of an attempt that met damage
    Indexer(*this).run();
  });
  std::vector<const Entry*> found;
  const auto latest = latest_.find(id);
  for (u64 at = latest == latest_.end() ? kNone : latest->second; at != kNone;) {
    found.push_back(&entries_[at]);
    at = entries_[at].earlier;
  }
  return found;
}

void PageHistory::load_image(PageId id, ByteView image, ShadowPage& out) const {
  try {
    out.load(image);
  } catch (InputError& error) {
    error.add_context(fmt::format("{}: page {} is damaged", base_name(), id));
    throw;
  }
  out.mark_origins();
}

bool PageHistory::read_base(PageId id, ShadowPage& out) const {
  PageBytes image;
  const bool is_saved = saved_ != nullptr && saved_->read_saved(id, out);
  if (is_saved && out.fault() == PageFault::none) {
    return true;
  }
  if (!chain_.base->read(id, image) || (is_saved && ByteView(image)[page::kLsn] < out.lsn())) {
    return is_saved;
  }
  load_image(id, image, out);
  return true;
}

bool PageHistory::read_unsaved(PageId id, ShadowPage& out) const {
  PageBytes image;
  if (!chain_.base->read(id, image)) {
    return false;
  }
  load_image(id, image, out);
  return true;
}

void PageHistory::page_before(PageId id, Lsn lsn, ShadowPage& out) const {
  const bool in_base = read_base(id, out);
  if (in_base && out.lsn() < lsn) {
    return;
  }
  if (!in_base) {
    out.clear();
    out.forget(PageFault::not_in_base);
  } else if (out.lsn() >= window_end_) {
    out.set_fault(PageFault::newer_than_log);
  }
  if (!in_window(lsn) && !in_base) {
    return;
  }
  const std::vector<const Entry*> entries = entries_of(id);
  if (ShadowPage redone; redo_from_format(entries, lsn, redone)) {
    // With no later record, a later copy in the base means that the page was refilled unlogged.
    const bool superseded = in_base && entries.front()->lsn < lsn && !in_window(lsn);
    if (!superseded) {
      out.copy_from(redone);
      return;
    }
  }
  if (out.fault() != PageFault::newer_than_log) {
    rewind(entries, lsn, out, 0);
  }
}

bool PageHistory::redo_from_format(const std::vector<const Entry*>& entries, Lsn lsn,
                                   ShadowPage& out) const {
  const auto format = std::ranges::find_if(entries, [&](const Entry* entry) {
    return entry->lsn < lsn && record_of(*entry).operation() == Operation::format_page;
  });
  if (format == entries.end()) {
    return false;
  }
  std::optional<TransactionId> copier;
  for (auto at = std::make_reverse_iterator(format + 1); at != entries.rend(); ++at) {
    const Record record = record_of(**at);
    const bool unchained = record.operation() == Operation::format_page ||
                           changes_allocation(record) || out.type() == PageType::iam;
    if (!unchained && record[record::kPreviousPageLsn] != out.lsn()) {
      return false;
    }
    if (record.lsn >= lsn) {
      break;
    }
    if (redo(record, out) != PageFault::none) {
      return false;
    }
    if (record.operation() == Operation::insert_rows &&
        record[record::row::kRowset] == RowsetId{}) {
      copier = record.transaction();
    }
    // Rows that arrive together with a compression block may be relative to it.
    if (out.has_compression_block() && copier == record.transaction()) {
      return false;
    }
  }
  return true;
}

// The page that a split's rows went to, as of the split. Its rows are unknown if it cannot be had.
void PageHistory::receiver_of(const Record& split, const Record& last_copy, ShadowPage& out,
                              int depth) const {
  constexpr int kMostSplitsFollowed = 64;
  const std::vector<const Entry*> entries = entries_of(last_copy.page());
  if (redo_from_format(entries, split.lsn, out)) {
    return;
  }
  if (depth < kMostSplitsFollowed && read_base(last_copy.page(), out) &&
      out.lsn() >= last_copy.lsn && out.lsn() < window_end_) {
    rewind(entries, split.lsn, out, depth + 1);
  } else {
    out.forget(PageFault::not_in_base);
  }
}

void PageHistory::rewind(const std::vector<const Entry*>& entries, Lsn lsn, ShadowPage& page,
                         int depth) const {
  const Lsn copied_at = page.fault() == PageFault::none ? page.lsn() : Lsn::max();
  const bool is_map = page.type() >= PageType::gam && page.type() <= PageType::pfs;
  std::vector<Record> sources;
  for (const Entry* entry : entries) {
    if (entry->lsn > copied_at || entry->lsn < lsn) {
      continue;
    }
    const Record record = record_of(*entry);
    if (record.operation() == Operation::format_page) {
      page.clear();
      page.forget(PageFault::reused);
      continue;
    }
    if (!is_map && page.lsn() != record.lsn) {
      page.forget(page.fault() == PageFault::none ? PageFault::unlogged : page.fault());
    }
    sources.clear();
    for (u64 at = entry->source; at != kNone; at = entries_[at].source) {
      sources.insert(sources.begin(), record_of(entries_[at]));
    }
    // The logged copies of a page-compressed page's rows may refer to its block.
    std::optional<ShadowPage> receiver;
    if (record.operation() == Operation::delete_split && page.has_compression_block() &&
        !sources.empty()) {
      receiver_of(record, sources.back(), receiver.emplace(), depth);
    }
    try {
      undo(record, sources, receiver ? &*receiver : nullptr, page);
    } catch (const InputError&) {
      page.forget(PageFault::contradicted);
      page.set_lsn(record[record::kPreviousPageLsn]);
    }
  }
  if (!is_map && page.lsn() >= lsn) {
    page.forget(PageFault::unlogged);
    page.set_lsn({});
  }
}

}  // namespace trnkit
