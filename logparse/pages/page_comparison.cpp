#include "logparse/pages/page_comparison.hpp"

#include <algorithm>
#include <deque>

#include "format/row.hpp"
#include "logparse/pages/redo.hpp"
#include "logparse/pages/unit_pages.hpp"
#include "logparse/records/log_reader.hpp"

namespace trnkit {
namespace {

class NoPages : public Base {
 public:
  explicit NoPages(Lsn start) : facts_{"no base", start, start} {}

  bool read(PageId /*id*/, PageBytes& /*out*/) const override { return false; }
  const Facts& facts() const override { return facts_; }

 private:
  Facts facts_;
};

// Without what changes unlogged: version tags, padding, and what a versioned ghost keeps.
ByteView comparable_part(const ShadowPage& page, size_t slot) {
  const ByteView row = page.row(slot);
  if (row.empty() || record_kind(row) == RecordKind::ghost_version) {
    return {};
  }
  return row.first(length_without_version(row, page.fixed_length()));
}

// Empty if there is none.
std::string find_difference(const ShadowPage& ours, const ShadowPage& theirs) {
  const auto differ = [&](auto field) { return ours.header()[field] != theirs.header()[field]; };
  if (differ(page::kType) || differ(page::kLevel) || differ(page::kPrevious) ||
      differ(page::kNext) || differ(page::kFixedLength) || differ(page::kUnitMiddle)) {
    return "its header differs";
  }
  for (size_t slot = 0; slot < std::max(ours.slot_count(), theirs.slot_count()); ++slot) {
    ByteView a = comparable_part(ours, slot);
    ByteView b = comparable_part(theirs, slot);
    if (ours.type() == PageType::iam && slot == 0 && a.size() >= b.size()) {
      a = a.first(b.size()).from(allocation::kIamRangeStart.offset);
      b = b.from(allocation::kIamRangeStart.offset);
    }
    if (ours.knows(slot) && a != b) {
      return fmt::format("slot {} differs", slot);
    }
  }
  return {};
}

bool has_rows_or_lists_pages(PageType type) {
  return (type >= PageType::data && type <= PageType::text_tree) || type == PageType::iam;
}

// Calls visit(record) for the records in [from, end) that matter to rows.
template <class Visit>
void for_each_page_record(const Log& log, Lsn from, Lsn end, Workers& workers, Observer& observer,
                          Visit visit) {
  LogReader reader(log, from, end, workers, observer);
  while (const std::optional<LogChunk> chunk = reader.next()) {
    chunk->for_each_record([&](const Record& record, const LogBlock&) {
      if (affects_rows(record)) {
        visit(record);
      }
    });
  }
}

// One later base, watching the redo go by.
class Witness {
 public:
  Witness(const Chain& chain, PageComparison& result)
      : chain_(chain),
        facts_(chain.base->facts()),
        result_(result),
        recovered_(chain, facts_.first, facts_.first) {}

  Lsn end() const { return facts_.end; }

  // Our page has just been changed.
  void see(PageId id, const ShadowPage& ours) {
    if (ours.lsn() >= facts_.end && !facts_.is_data_file) {
      return;
    }
    const auto [copy, is_new] = copies_.try_emplace(id);
    if (is_new) {
      PageBytes image;
      copy->second.lsn = read_unless_free(id, image) ? ByteView(image)[page::kLsn] : Lsn{};
    }
    if (copy->second.lsn == ours.lsn() && has_rows_or_lists_pages(ours.type())) {
      copy->second.fault = ours.fault();
      copy->second.reached = true;
      if (ours.fault() == PageFault::none || ours.fault() == PageFault::contradicted) {
        ++result_.redone;
        compare(id, ours);
      }
    }
  }

  // Allocation pages are fuzzy like any other, so the base's own log is redone on them first.
  void recover_allocations(Workers& workers, Observer& observer) {
    for_each_page_record(chain_.log, facts_.first, facts_.end, workers, observer,
                         [&](const Record& record) {
                           if (record.context() == Context::pfs) {
                             recovered_.redo_record(record);
                           }
                         });
    recovered_.set_position(facts_.end);
  }

  // With `only`, our side knows of no other page.
  void compare_allocations(const PageStore& store, const absl::flat_hash_set<PageId>* only) {
    AllocatedPages ours(store);
    AllocatedPages theirs(recovered_);
    for_each_page([&](PageId id) {
      if (only == nullptr || only->contains(id)) {
        ++result_.allocations_compared;
        if (ours.contains(id) != theirs.contains(id)) {
          differs(id, ours.contains(id) ? "it should be allocated" : "it should be free");
        }
      }
    });
  }

  // Accounts for the allocated pages that no record brought us to, and checks their checksums.
  void finish(const PageStore& store, Lsn start, Lsn end) {
    AllocatedPages allocated(recovered_);
    ShadowPage theirs;
    ShadowPage ours;
    for_each_page([&](PageId id) {
      if (!allocated.contains(id) || !recovered_.read_base(id, theirs) ||
          !has_rows_or_lists_pages(theirs.type())) {
        return;
      }
      const auto copy = copies_.find(id);
      if (copy != copies_.end() && copy->second.reached) {
        note_partial(copy->second.fault);
      } else if (store.read_base(id, ours) && ours.lsn() == theirs.lsn()) {
        compare(id, ours);
      } else if (theirs.lsn() < start || theirs.lsn() >= end) {
        ++result_.not_compared["at an LSN outside the log"];
      } else {
        ++result_.not_compared["filled without logging"];
      }
    });
  }

 private:
  struct Copy {
    Lsn lsn;
    bool reached = false;
    PageFault fault = PageFault::none;
  };

  template <class Visit>
  void for_each_page(Visit visit) const {
    for (size_t file = 1; file < facts_.file_pages.size(); ++file) {
      for (u32 page = 0; page < facts_.file_pages[file]; ++page) {
        visit(PageId{static_cast<u16>(file), page});
      }
    }
  }

  // What lies in a free page's place proves nothing, damaged or not.
  bool read_unless_free(PageId id, PageBytes& image) const {
    return id.file < facts_.file_pages.size() && id.page < facts_.file_pages[id.file] &&
           AllocatedPages(recovered_).contains(id) && chain_.base->read(id, image);
  }

  void note_partial(PageFault fault) {
    if (fault == PageFault::not_in_base) {
      ++result_.not_compared["formatted before the log starts"];
    } else if (fault == PageFault::unlogged) {
      ++result_.not_compared["filled without logging"];
    } else if (fault != PageFault::none && fault != PageFault::contradicted) {
      ++result_.not_compared[fmt::format("the page {}", describe(fault))];
    }
  }

  void compare(PageId id, const ShadowPage& ours) {
    ShadowPage theirs;
    recovered_.read_base(id, theirs);
    ++result_.compared;
    const std::string difference = ours.fault() == PageFault::contradicted
                                       ? fmt::format("it {}", describe(ours.fault()))
                                       : find_difference(ours, theirs);
    if (!difference.empty()) {
      differs(id, difference);
    }
  }

  void differs(PageId id, std::string_view how) {
    constexpr size_t kMostListed = 20;
    if (++result_.different <= kMostListed) {
      result_.differences.push_back(fmt::format("{}: page {}: {}", facts_.name, id, how));
    }
  }

  const Chain& chain_;
  const Base::Facts& facts_;
  PageComparison& result_;
  PageStore recovered_;
  absl::flat_hash_map<PageId, Copy> copies_;
};

void run_comparison(const Chain& earlier, std::span<const Chain> later, bool has_base,
                    Workers& workers, Observer& observer, PageComparison& result) {
  std::deque<Witness> witnesses;
  for (const Chain& chain : later) {
    witnesses.emplace_back(chain, result).recover_allocations(workers, observer);
  }
  const Lsn start = std::max(earlier.base->facts().first, earlier.log.first);
  PageStore store(earlier, start, start);
  absl::flat_hash_set<PageId> reallocated;
  const auto redo_until = [&](Lsn end) {
    for_each_page_record(
        earlier.log, store.position(), end, workers, observer, [&](const Record& record) {
          store.set_position(record.lsn);
          const auto [page, stale] = store.prepare(record);
          if (stale == PageFault::broken_chain && has_base) {
            page.set_fault(PageFault::contradicted);
          }
          store.apply(record, page);
          for (Witness& witness : witnesses) {
            witness.see(record.page(), page);
          }
          if (record.context() == Context::pfs && record.operation() == Operation::modify_row) {
            for_each_allocation_change(record, [&](PageId id, bool) { reallocated.insert(id); });
          }
        });
    store.set_position(std::max(store.position(), end));
  };
  for (Witness& witness : witnesses) {
    redo_until(witness.end());
    witness.compare_allocations(store, has_base ? nullptr : &reallocated);
  }
  redo_until(earlier.log.end);
  for (Witness& witness : witnesses) {
    witness.finish(store, start, earlier.log.end);
  }
}

}  // namespace

void compare_with_later(const Chain& earlier, std::span<const Chain> later, Workers& workers,
                        Observer& observer, PageComparison& result) {
  run_comparison(earlier, later, true, workers, observer, result);
}

void compare_with_own_log(const Chain& chain, Workers& workers, Observer& observer,
                          PageComparison& result) {
  const Lsn start = chain.log.segments.empty() ? chain.base->facts().end : chain.log.first;
  const Chain baseless{std::make_shared<NoPages>(start), chain.log};
  run_comparison(baseless, {&chain, 1}, false, workers, observer, result);
}

}  // namespace trnkit
