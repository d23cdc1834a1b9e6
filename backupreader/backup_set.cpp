#include "backupreader/backup_set.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include <absl/strings/str_join.h>

#include "backupreader/copied_log.hpp"
#include "format/log_block.hpp"

namespace trnkit {
namespace {

void add_stripe(BackupSet& set, const StripePtr& stripe) {
  set.stripes.resize(stripe->count);
  StripePtr& place = set.stripes[stripe->number - 1];
  StripePtr spare = stripe;
  if (!place || (place->flaw && !stripe->flaw)) {
    std::swap(place, spare);
  }
  if (spare) {
    set.copies.push_back(spare->file->path());
  }
}

std::optional<Flaw> unsupported_kind(const BackupSet& set) {
  const SetHeader& header = set.header;
  std::string what;
  if (header.has_tde_key) {
    what = "a backup of a database encrypted by TDE";
  } else if (!header.is_full() && !header.is_differential() && !header.is_log()) {
    what = fmt::format("a backup of type '{}' rather than full, differential or log",
                       header.type_name());
  } else if ((header.flags & mtf::scin::kIsSnapshot) != 0) {
    what = "a snapshot backup, whose pages are kept elsewhere";
  } else {
    return std::nullopt;
  }
  return Flaw{Flaw::Kind::unsupported, set.file(),
              fmt::format("{} is {}, which is not supported", set.file(), what)};
}

std::optional<Flaw> flaw_of_stripes(const BackupSet& set) {
  for (const StripePtr& stripe : set.stripes) {
    if (stripe && stripe->flaw) {
      return stripe->flaw;
    }
  }
  const std::vector<u16> missing = set.missing_stripes();
  if (missing.empty()) {
    return std::nullopt;
  }
  return Flaw{Flaw::Kind::incomplete, set.file(),
              fmt::format("the {} backup {} lacks stripe{} {} of {}", set.header.type_name(),
                          set.file(), missing.size() == 1 ? "" : "s", absl::StrJoin(missing, ", "),
                          set.stripes.size())};
}

// The LSNs in the header have no checksum, so they must agree with the log that is there.
void check_log_range(const SetHeader& header, const std::vector<LogSegment>& log) {
  bool agrees = header.first == header.end;
  if (!log.empty()) {
    const LogSegment& last = log.back();
    const Lsn start{log.front().vlf, log.front().first_block, 1};
    const Lsn end{last.vlf, static_cast<u32>(last.first_block + last.size / kSectorSize), 1};
    const bool starts_at_vlf_edge =
        header.first.vlf + 1 == start.vlf && start.block == log_block::kFirstInVlf;
    const bool ends_at_vlf_edge = header.end == Lsn{end.vlf + 1, log_block::kFirstInVlf, 1};
    const bool starts = header.first.vlf == start.vlf && header.first.block == start.block;
    const bool ends = header.end == end || (header.end < end && header.end.slot > 1);
    agrees = header.first <= header.end &&
             (starts || starts_at_vlf_edge || (!header.is_log() && start <= header.first)) &&
             (ends || ends_at_vlf_edge || (!header.is_log() && header.end <= end));
  }
  if (!agrees) {
    throw InputError("its header's LSNs, {} to {}, are not those of the log that it holds",
                     header.first, header.end);
  }
}

std::vector<LogSegment> log_of_set(const BackupSet& set) {
  const std::vector<CopiedVlf>& vlfs = set.stripes.front()->vlfs;
  for (const StripePtr& stripe : set.stripes) {
    if (stripe->vlfs.size() != vlfs.size() ||
        stripe->passes.size() != set.stripes.front()->passes.size()) {
      throw InputError("its stripes disagree about what they hold");
    }
  }
  std::vector<LogSegment> log;
  for (size_t i = 0; i < vlfs.size(); ++i) {
    std::vector<const CopiedVlf*> shares;
    shares.reserve(set.stripes.size());
    for (const StripePtr& stripe : set.stripes) {
      shares.push_back(&stripe->vlfs[i]);
    }
    const CopiedVlf& vlf = vlfs[i];
    Lsn first = set.header.first;
    if (i > 0) {
      if (vlf.sequence <= vlfs[i - 1].sequence && vlf.first_block <= vlfs[i - 1].first_block) {
        throw InputError("its VLFs are out of order");
      }
      first = std::max(first, Lsn{vlf.sequence, vlf.first_block, 1});
      log.back().end = std::min(first, set.header.end);
    }
    log.push_back({set.file(),
                   open_copied_log(shares),
                   vlf.size,
                   vlf.sequence,
                   vlf.first_block,
                   vlf.parity,
                   first,
                   set.header.end,
                   {.after = set.header.started},
                   set.files(),
                   set.header.id});
  }
  check_log_range(set.header, log);
  std::erase_if(log, [](const LogSegment& segment) { return segment.first >= segment.end; });
  return log;
}

void finish_set(BackupSet& set) {
  set.header = set.any_stripe().header;
  set.flaw = unsupported_kind(set);
  if (!set.flaw) {
    set.flaw = flaw_of_stripes(set);
  }
  if (set.flaw) {
    return;
  }
  try {
    set.log = log_of_set(set);
  } catch (InputError& error) {
    error.add_context(set.file() + " is damaged");
    set.flaw = Flaw::of(error, set.file());
  }
}

}  // namespace

const Stripe& BackupSet::any_stripe() const {
  const Stripe* found = nullptr;
  for (const StripePtr& stripe : stripes) {
    if (stripe && (found == nullptr || (found->flaw && !stripe->flaw))) {
      found = stripe.get();
    }
  }
  return *found;
}

std::vector<LogSegment> BackupSet::flawed_log() const {
  std::map<std::tuple<u32, u32, u64>, std::vector<const CopiedVlf*>> by_place;
  for (const StripePtr& stripe : stripes) {
    if (stripe && flaw->kind != Flaw::Kind::unsupported) {
      for (const CopiedVlf& vlf : stripe->vlfs) {
        by_place[{vlf.sequence, vlf.first_block, vlf.size}].push_back(&vlf);
      }
    }
  }
  std::vector<LogSegment> segments;
  for (const auto& [place, shares] : by_place) {
    const CopiedVlf& vlf = *shares.front();
    const Lsn first = std::max(header.first, Lsn{vlf.sequence, vlf.first_block, 1});
    const Lsn end = std::min(header.end, Lsn{vlf.sequence + 1, log_block::kFirstInVlf, 1});
    if (first < end) {
      segments.push_back({file(),
                          open_remaining_log(shares, stripes.size() > 1),
                          vlf.size,
                          vlf.sequence,
                          vlf.first_block,
                          vlf.parity,
                          first,
                          end,
                          {.after = header.started},
                          files(),
                          header.id});
    }
  }
  return segments;
}

std::vector<std::string> BackupSet::files() const {
  std::vector<std::string> paths;
  for (const StripePtr& stripe : stripes) {
    if (stripe) {
      paths.push_back(stripe->file->path());
    }
  }
  return paths;
}

std::vector<u16> BackupSet::missing_stripes() const {
  std::vector<u16> missing;
  for (size_t i = 0; i < stripes.size(); ++i) {
    if (!stripes[i]) {
      missing.push_back(i + 1);
    }
  }
  return missing;
}

std::vector<BackupSetPtr> assemble_sets(const std::vector<StripePtr>& stripes) {
  std::map<std::tuple<Guid, Guid, char, u16>, BackupSet> by_id;
  for (const StripePtr& stripe : stripes) {
    const SetHeader& header = stripe->header;
    add_stripe(by_id[{header.id, header.family, header.type, stripe->count}], stripe);
  }
  std::vector<BackupSetPtr> sets;
  for (auto& [id, set] : by_id) {
    finish_set(set);
    sets.push_back(std::make_shared<const BackupSet>(std::move(set)));
  }
  std::ranges::stable_sort(sets, {}, [](const BackupSetPtr& set) {
    return std::tie(set->header.end, set->header.started.local, set->header.first);
  });
  return sets;
}

}  // namespace trnkit
