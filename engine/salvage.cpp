#include "engine/salvage.hpp"

#include <algorithm>

#include <absl/strings/str_join.h>

#include "base/error.hpp"
#include "engine/intact_log.hpp"
#include "logparse/pages/shadow_page.hpp"
#include "logparse/rows/value.hpp"

namespace trnkit {
namespace {

// A base that lacks the pages that are damaged.
class SoundPages : public Base {
 public:
  SoundPages(std::shared_ptr<const Base> all, DecodeOptions::LossHandler on_loss)
      : all_(std::move(all)), on_loss_(std::move(on_loss)) {}

  bool read(PageId id, PageBytes& out) const override {
    try {
      const bool found = all_->read(id, out);
      if (found) {
        ShadowPage().load(out);
      }
      return found;
    } catch (const InputError& error) {
      on_loss_(nullptr, fmt::format("page {} cannot be read: {}", id, error.what()));
      return false;
    }
  }
  const Facts& facts() const override { return all_->facts(); }

 private:
  std::shared_ptr<const Base> all_;
  DecodeOptions::LossHandler on_loss_;
};

// `known` has the reasons.
std::vector<LostRange> holes_in(const Log& log, const std::vector<LostRange>& known) {
  std::vector<LostRange> holes;
  Lsn reached = log.segments.empty() ? Lsn::max() : log.first;
  Lsn end = log.end;
  for (const LostRange& range : known) {
    reached = std::min(reached, range.from);
    end = std::max(end, range.to);
  }
  const auto add_until = [&](Lsn next) {
    const auto cause = std::ranges::find_if(
        known, [&](const LostRange& range) { return range.from < next && range.to > reached; });
    if (reached < next) {
      holes.push_back({reached, next, cause == known.end() ? "no file holds it" : cause->why});
    }
  };
  for (const LogSegment& segment : log.segments) {
    add_until(segment.first);
    reached = segment.end;
  }
  add_until(end);
  return holes;
}

// False if it lacks columns. Throws InputError if it makes no sense.
bool is_whole_image(const Change& change, const RowImage& image, RowDecoder& decoder,
                    Buffer& text) {
  if (image.empty()) {
    return true;
  }
  bool whole = true;
  auto column = change.table->columns.begin();
  for (const Cell& cell : decoder.decode(*change.layout, image)) {
    if (const ColumnType& type = column++->type; cell.state == CellState::value) {
      text.clear();
      append_text(text, type, cell.bytes);
    }
    whole = whole && cell.state != CellState::unavailable;
  }
  return whole;
}

}  // namespace

// The stream, in stretches that each start from one base.
class Salvage::Legs {
 public:
  Legs(Salvage& salvage, CommitRange range)
      : salvage_(salvage), bases_(salvage.remains_.bases), end_(range.end.value_or(Lsn::max())) {
    while (range.from && base_ + 1 < bases_.size() && facts(base_ + 1).end <= *range.from) {
      ++base_;
    }
    from_ = range.from.value_or(facts(0).end);
    salvage_.note_holes(std::min(from_, facts(base_).first), end_);
  }

  std::optional<ChangeBatch> next() {
    while (base_ < bases_.size() && from_ < end_) {
      const size_t healer = first_base_after_a_hole();
      try {
        if (std::optional<ChangeBatch> batch = next_before(start_of(healer))) {
          return batch;
        }
        has_matched_ = true;
        go_on_from(healer);
      } catch (const UsageError& error) {  // a table need not exist in every stretch
        if (start_of(healer) == end_ && !has_matched_) {
          salvage_.note_unless_nothing_is_lost(error);
        }
        go_on_from(healer);
      } catch (const InputError& error) {
        const size_t later = first_base_after(from_);
        const Lsn until = std::min(start_of(later), std::max(salvage_.log_.end, from_));
        salvage_.losses_.ranges.push_back({from_, until, error.what()});
        go_on_from(later);
      }
    }
    return std::nullopt;
  }

 private:
  const Base::Facts& facts(size_t base) const { return bases_[base]->facts(); }
  Lsn start_of(size_t base) const {
    return base < bases_.size() ? std::min(facts(base).end, end_) : end_;
  }

  size_t first_base_after(Lsn lsn) const {
    size_t base = base_ + 1;
    while (base < bases_.size() && facts(base).end < lsn) {
      ++base;
    }
    return base;
  }

  size_t first_base_after_a_hole() const {
    const auto hole =
        std::ranges::upper_bound(salvage_.holes_, facts(base_).first, {}, &LostRange::to);
    return hole == salvage_.holes_.end() ? bases_.size() : first_base_after(hole->to);
  }

  std::optional<ChangeBatch> next_before(Lsn end) {
    if (!stream_) {
      stream_.emplace(salvage_.chain_from(base_), CommitRange{from_, end}, salvage_.options_,
                      salvage_.services_);
    }
    std::optional<ChangeBatch> batch = stream_->next();
    if (batch) {
      from_ = std::min(batch->resume_from, end_);
      salvage_.drop_undecodable(*batch);
    }
    return batch;
  }

  void go_on_from(size_t base) {
    stream_.reset();
    base_ = base;
    from_ = std::max(from_, start_of(base));
  }

  Salvage& salvage_;
  const std::vector<std::shared_ptr<const Base>>& bases_;
  size_t base_ = 0;
  Lsn from_;
  Lsn end_;
  bool has_matched_ = false;
  std::optional<ChangeStream> stream_;
};

class Salvage::Scan : public TableScan {
 public:
  Scan(Salvage& salvage, std::unique_ptr<TableScan> all)
      : salvage_(salvage), all_(std::move(all)) {}

  size_t parts() const override { return all_ ? all_->parts() : 0; }
  ChangeBatch read(size_t part) const override {
    ChangeBatch batch = all_->read(part);
    salvage_.drop_undecodable(batch);
    return batch;
  }

 private:
  Salvage& salvage_;
  std::unique_ptr<TableScan> all_;
};

Salvage::Salvage(Source& source, DecodeOptions options)
    : services_(source.services()),
      options_(std::move(options)),
      remains_(source.inventory().remains()) {
  if (remains_.bases.empty()) {
    source.inventory().chain_for_snapshot({});  // says why
    throw InputError("the input has no base that can be read");
  }
  options_.partial = true;
  options_.on_loss = [this](const Table* table, std::string_view why) { note(table, why); };
  std::vector<LogSegment> all = remains_.log.segments;
  all.append_range(remains_.flawed_log);
  log_ = intact_part(all, remains_.lost, services_.observer);
  holes_ = holes_in(log_, remains_.lost);
  for (const std::string& why : remains_.unreadable) {
    note(nullptr, why);
  }
}

Chain Salvage::chain_from(size_t base) {
  const Lsn end = remains_.bases[base]->facts().end;
  return {std::make_shared<SoundPages>(remains_.bases[base], options_.on_loss),
          log_.end < end ? Log{{}, end, end} : log_};
}

std::function<std::optional<ChangeBatch>()> Salvage::changes(CommitRange range) {
  return [legs = std::make_shared<Legs>(*this, range)] { return legs->next(); };
}

Snapshot Salvage::snapshot(std::optional<Lsn> cut) {
  const Lsn end = cut.value_or(std::max(log_.end, remains_.bases.back()->facts().end));
  std::string failure = fmt::format("no base that can be read ends by {}", end);
  for (size_t base = remains_.bases.size(); base-- > 0;) {
    const Base::Facts& facts = remains_.bases[base]->facts();
    try {
      if (facts.end <= end) {
        Snapshot snapshot(chain_from(base), end, options_, services_);
        note_holes(facts.first, cut.value_or(Lsn::max()));
        return snapshot;
      }
    } catch (const InputError& error) {
      note(nullptr, failure = error.what());
    } catch (const UsageError& error) {
      note_unless_nothing_is_lost(error);
      failure = absl::StrJoin(losses_.others, "; ");
    }
  }
  throw InputError("nothing can be salvaged: {}", failure);
}

std::unique_ptr<TableScan> Salvage::scan(Snapshot& snapshot, const Table& table) {
  std::unique_ptr<TableScan> all;
  try {
    all = snapshot.scan(table);
  } catch (const InputError& error) {
    note(&table, error.what());
  }
  return std::make_unique<Scan>(*this, std::move(all));
}

// A name that matches nothing may be that of a table whose catalog rows are lost.
void Salvage::note_unless_nothing_is_lost(const UsageError& error) {
  if (losses_.empty() && holes_.empty()) {
    throw UsageError(error);
  }
  note(nullptr, error.what());
}

void Salvage::note_holes(Lsn from, Lsn end) {
  std::ranges::copy_if(holes_, std::back_inserter(losses_.ranges),
                       [&](const LostRange& hole) { return hole.to > from && hole.from < end; });
}

void Salvage::note(const Table* table, std::string_view why) {
  constexpr size_t kMostListed = 100;
  const std::scoped_lock lock(mutex_);
  std::vector<std::string>& others = losses_.others;
  if (table != nullptr) {
    losses_.tables.try_emplace(table->qualified_name(), why);
  } else if (others.size() < kMostListed && !std::ranges::contains(others, why)) {
    others.emplace_back(why);
  }
}

// Bytes that no checksum covers, or rows of a schema whose DDL was lost, would stop an encoder.
void Salvage::drop_undecodable(ChangeBatch& batch) {
  RowDecoder decoder;
  Buffer text;
  std::erase_if(batch.changes, [&](const Change& change) {
    try {
      const bool has_before = is_whole_image(change, change.before, decoder, text);
      if (!is_whole_image(change, change.after, decoder, text) || !has_before) {
        note(change.table, fmt::format("a row at {} lacks columns", change.lsn));
      }
      return false;
    } catch (const InputError& error) {
      note(change.table, fmt::format("a row at {} is left out: {}", change.lsn, error.what()));
      return true;
    }
  });
}

}  // namespace trnkit
