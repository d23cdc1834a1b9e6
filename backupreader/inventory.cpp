#include "backupreader/inventory.hpp"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <sys/stat.h>

#include "backupreader/planner.hpp"
#include "base/pipeline.hpp"

namespace trnkit {
namespace {

std::vector<PayloadPtr> payloads_in(const std::vector<BackupSetPtr>& sets) {
  std::vector<PayloadPtr> payloads;
  for (const BackupSetPtr& set : sets) {
    for (const StripePtr& stripe : set->stripes) {
      if (!stripe || stripe->flaw) {
        continue;
      }
      payloads.append_range(stripe->passes);
      for (const CopiedVlf& vlf : stripe->vlfs) {
        payloads.push_back(vlf.payload);
      }
    }
  }
  std::erase_if(payloads, [](const PayloadPtr& payload) { return payload->size() == 0; });
  return payloads;
}

bool is_same_file(const std::string& path, const struct stat& wanted) {
  struct stat facts{};
  return stat(path.c_str(), &facts) == 0 && facts.st_dev == wanted.st_dev &&
         facts.st_ino == wanted.st_ino;
}

}  // namespace

Guid DatabaseIdentity::fork_before(Lsn position) const {
  Guid id = line.empty() ? Guid{} : line.front().id;
  for (const Fork& fork : line) {
    id = fork.start < position ? fork.id : id;
  }
  return id;
}

std::string guid_text(const Guid& guid) {
  const ByteView bytes(guid);
  return absl::AsciiStrToUpper(fmt::format("{:08x}-{:04x}-{:04x}-{}-{}", bytes.get<u32>(0),
                                           bytes.get<u16>(4), bytes.get<u16>(6),
                                           to_hex(bytes.sub(8, 2)), to_hex(bytes.from(10))));
}

std::string describe(const Gap& gap) {
  if (gap.file_before.empty()) {
    return fmt::format("the log from {} to {} is missing: the input starts with {}", gap.from,
                       gap.to, gap.file_after);
  }
  return fmt::format("the log from {} to {} is missing: there is a gap between {} and {}", gap.from,
                     gap.to, gap.file_before, gap.file_after);
}

struct Inventory::State {
  State(InputOptions given, Observer& told)
      : options(std::move(given)),
        observer(told),
        warnings(told),
        survey(options.paths, options.follow, told) {}

  void choose_line(const Findings& findings) {
    const Lineage lineage(findings);
    const Line line = lineage.only_line(options.database, options.fork);
    DatabaseIdentity found = identity_of(line);
    if (timeline && found.family != identity.family) {
      throw InputError("the backups of {} are gone, and those of another database are there now",
                       identity.name);
    }
    if (timeline && found.line.back().id != identity.line.back().id &&
        (found.line.back().start < reached ||
         !std::ranges::contains(found.line, identity.line.back().id, &Fork::id))) {
      throw InputError(
          "{} was restored to a point before {}, up to which it has been read; "
          "start again from a new base",
          identity.name, reached);
    }
    Timeline laid_out(line);
    if (laid_out.conflict()) {
      throw InputError("{}", *laid_out.conflict());
    }
    timeline = std::move(laid_out);
    identity = std::move(found);
    unreadable = lineage.unreadable();
    // Backups of other databases may arrive later.
    options.database = options.database.empty() ? identity.name : options.database;
  }

  Planner planner() { return {*timeline, unreadable, options.follow, warnings}; }

  const BaseEntry* base_before(Lsn point) const {
    const BaseEntry* newest = nullptr;
    for (const BaseEntry& base : timeline->bases()) {
      newest = !base.flaw && base.end <= point ? &base : newest;
    }
    return newest;
  }

  InputOptions options;
  Observer& observer;
  Warnings warnings;
  Survey survey;
  DatabaseIdentity identity;
  std::optional<Timeline> timeline;
  std::vector<Flaw> unreadable;
  Lsn reached;  // by the log that was handed out last
};

Inventory::Inventory(InputOptions options, Observer& observer)
    : state_(std::make_unique<State>(std::move(options), observer)) {
  state_->survey.scan();
  state_->choose_line(state_->survey.findings());
}

Inventory::~Inventory() = default;

const DatabaseIdentity& Inventory::database() const { return state_->identity; }

const std::vector<Gap>& Inventory::gaps() const { return state_->timeline->gaps(); }

Log Inventory::all_log(std::optional<Lsn> from, std::optional<Lsn> end) const {
  return state_->planner().all_log(from.value_or(Lsn{}), end.value_or(Lsn::max()));
}

Log Inventory::readable_log() const { return state_->planner().readable_log(); }

Remains Inventory::remains() const {
  const Timeline& timeline = *state_->timeline;
  Remains remains{.log = readable_log()};
  for (const BaseEntry& base : timeline.bases()) {
    if (!base.flaw) {
      remains.bases.push_back(base.open());
    } else if (!base.is_unusable_by_nature) {
      remains.unreadable.push_back(base.flaw->message);
    }
  }
  for (const BackupSetPtr& set : timeline.lost_logs()) {
    remains.flawed_log.append_range(set->flawed_log());
    remains.lost.push_back({set->header.first, set->header.end, set->flaw->message});
  }
  for (const Gap& gap : timeline.gaps()) {
    remains.lost.push_back(
        {gap.from, gap.to,
         fmt::format("there is a gap between {} and {}", gap.file_before, gap.file_after)});
  }
  for (const Flaw& flaw : state_->unreadable) {
    remains.unreadable.push_back(flaw.message);
  }
  return remains;
}

bool Inventory::is_flawless() const {
  return state_->unreadable.empty() &&
         std::ranges::none_of(state_->timeline->sets(),
                              [](const BackupSetPtr& set) { return set->flaw.has_value(); });
}

Log Inventory::log_from(Lsn from) const {
  Log log = state_->planner().log_from(from);
  state_->reached = log.end;
  return log;
}

Chain Inventory::chain_for_changes(std::optional<Lsn> from, std::optional<Lsn> end,
                                   bool partial) const {
  Chain chain = state_->planner().for_changes(from, end.value_or(Lsn::max()), partial);
  state_->reached = chain.log.end;
  return chain;
}

Chain Inventory::chain_for_snapshot(std::optional<Lsn> cut) const {
  return state_->planner().for_snapshot(cut.value_or(Lsn::max()));
}

std::optional<Chain> Inventory::newest_base(Lsn point) const {
  const BaseEntry* base = state_->base_before(point);
  if (base == nullptr) {
    return std::nullopt;
  }
  return Chain{base->open(), state_->timeline->run_at(base->end)->log};
}

std::optional<Lsn> Inventory::end_of_newest_base(Lsn point) const {
  const BaseEntry* base = state_->base_before(point);
  return base == nullptr ? std::nullopt : std::optional(base->end);
}

std::vector<Chain> Inventory::all_chains() const { return state_->planner().all_chains(); }

Lsn Inventory::end_of_backup(const std::string& path) const {
  struct stat wanted{};
  if (stat(path.c_str(), &wanted) != 0) {
    throw UsageError("cannot find {}: {}", path, errno_text());
  }
  const std::vector<BackupSetPtr>& sets = state_->timeline->sets();
  for (size_t i = sets.size(); i-- > 0;) {
    const BackupSet& set = *sets[i];
    std::vector<std::string> files = set.files();
    files.append_range(set.copies);
    if (std::ranges::any_of(files, [&](const auto& file) { return is_same_file(file, wanted); })) {
      if (set.any_stripe().flaw) {
        throw InputError("{}", set.any_stripe().flaw->message);
      }
      return set.header.end;
    }
  }
  throw UsageError("{} is not among the input's backups of {}", path, state_->identity.name);
}

u64 Inventory::verify_checksums(Workers& workers) const {
  constexpr u64 kStep = 32 * kTransferUnit;
  struct Part {
    const Payload* payload;
    u64 offset;
    u64 length;
    u32 sum;
  };
  const std::vector<PayloadPtr> payloads = payloads_in(state_->timeline->sets());
  u64 total = 0;
  for (const PayloadPtr& payload : payloads) {
    total += payload->size();
  }
  auto current = payloads.begin();
  u64 offset = 0;
  const auto next = [&]() -> std::optional<Part> {
    if (current == payloads.end()) {
      return std::nullopt;
    }
    const Part part{current->get(), offset, std::min(kStep, (*current)->size() - offset), 0};
    offset = (offset + part.length) % (*current)->size();
    current += offset == 0 ? 1 : 0;
    return part;
  };
  const auto sum_up = [](Part part) {
    part.sum = part.payload->share_of_sum(part.offset, part.length);
    return part;
  };
  u64 done = 0;
  u32 sum = 0;
  run_ordered(workers, next, sum_up, [&](const Part& part) {
    sum ^= part.sum;
    if (part.offset + part.length == part.payload->size()) {
      part.payload->check_sum(std::exchange(sum, 0));
    }
    state_->observer.progress("checking checksums", done += part.length, total);
  });
  return total;
}

bool Inventory::rescan() {
  if (!state_->survey.scan()) {
    return false;
  }
  // Retention can empty the folder for a while.
  if (const Findings findings = state_->survey.findings();
      !findings.sets.empty() || !findings.database_files.empty()) {
    state_->choose_line(findings);
  }
  return true;
}

std::vector<std::string> Inventory::awaited() const {
  std::vector<std::string> reasons;
  for (const Flaw& flaw : state_->unreadable) {
    if (flaw.kind == Flaw::Kind::incomplete) {
      reasons.push_back(flaw.message);
    }
  }
  const Timeline& timeline = *state_->timeline;
  for (const BaseEntry& base : timeline.bases()) {
    if (base.flaw && base.flaw->kind == Flaw::Kind::incomplete && !end_of_newest_base(Lsn::max())) {
      reasons.push_back(base.flaw->message);
    }
  }
  for (const BackupSetPtr& set : timeline.lost_logs()) {
    if (set->flaw->kind == Flaw::Kind::incomplete && set->header.end > state_->reached) {
      reasons.push_back(set->flaw->message);
    }
  }
  if (std::ranges::any_of(timeline.runs(), [&](const Run& run) {
        return run.kept_first && run.log.first > state_->reached && !state_->reached.is_null();
      })) {
    reasons.push_back(describe(timeline.gap_after(state_->reached)));
  }
  return reasons;
}

}  // namespace trnkit
