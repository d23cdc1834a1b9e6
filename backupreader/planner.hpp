// Chooses the base and the log for a request. Something that cannot be read stops a request
// exactly when the answer could have been different with it.
#pragma once

#include <set>

#include "backupreader/timeline.hpp"

namespace trnkit {

// Passes each warning on once, however often a follower plans again.
class Warnings {
 public:
  explicit Warnings(Observer& observer) : observer_(observer) {}
  void add(const std::string& message);

 private:
  Observer& observer_;
  std::set<std::string> given_;
};

// Its methods keep the contracts of Inventory's.
class Planner {
 public:
  Planner(const Timeline& timeline, const std::vector<Flaw>& unreadable, bool follow,
          Warnings& warnings)
      : timeline_(timeline), unreadable_(unreadable), follow_(follow), warnings_(warnings) {}

  Log readable_log() const;
  Log all_log(Lsn from, Lsn end) const;
  Log log_from(Lsn from) const;
  Chain for_changes(std::optional<Lsn> from, Lsn end, bool partial) const;
  Chain for_snapshot(Lsn cut) const;
  std::vector<Chain> all_chains() const;

 private:
  using Bases = std::vector<const BaseEntry*>;

  bool is_awaited(const Flaw& flaw) const { return follow_ && flaw.kind == Flaw::Kind::incomplete; }
  Lsn end_of_input() const;
  Bases bases_in(const Run& run) const;
  const Run* run_for_changes(std::optional<Lsn> from, Lsn end) const;
  const BaseEntry* base_for_changes(const Run& run, std::optional<Lsn> from) const;
  std::optional<Chain> detached_chain(Lsn from, Lsn end) const;
  void require_readable(Lsn from, Lsn end) const;
  void warn_of_flags(const BackupSet& set, Lsn from) const;
  void require_no_newer_base(Lsn reached, Lsn end) const;
  void warn_of_the_rest(const Run& run, bool from_oldest, Lsn end) const;
  Chain chain_of(const BaseEntry& base) const;
  [[noreturn]] void throw_no_base(const Run* run) const;

  const Timeline& timeline_;
  const std::vector<Flaw>& unreadable_;
  bool follow_;
  Warnings& warnings_;
};

}  // namespace trnkit
