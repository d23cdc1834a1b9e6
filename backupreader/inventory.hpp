// One database's share of the input, and the bases and log that answer each kind of request.
//
// Ranges are [first, end). Whatever is returned owns its files, and outlives the inventory.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backupreader/sources.hpp"
#include "base/observer.hpp"
#include "format/boot_page.hpp"

namespace trnkit {

class Workers;

struct InputOptions {
  std::vector<std::string> paths;  // files and folders, in any order
  std::string database;            // needed if they hold several
  std::string fork;                // needed if restored copies went separate ways

  // Files may still be arriving. A backup that is cut short or lacks a stripe is then waited
  // for, and so is the log in a gap: chains end before them. Damage is still an error.
  bool follow = false;
};

// A restore that is recovered starts a new fork of the database's history.
struct Fork {
  Guid id{};
  Lsn start;  // null for a database that was never restored
};

struct DatabaseIdentity {
  std::string name;
  Guid family{};           // survives restores; zero if the input is only an .ldf
  std::vector<Fork> line;  // the chosen fork, last, after those of its ancestors that are known

  // The fork of the last record before a position.
  Guid fork_before(Lsn position) const;
};

// "6F9619FF-8B86-D011-B42D-00C04FC964FF", as SQL Server prints it.
std::string guid_text(const Guid& guid);

// Log that is missing between two files.
struct Gap {
  Lsn from;
  Lsn to;
  std::string file_before;
  std::string file_after;
};

// A sentence that names the range and the files.
std::string describe(const Gap& gap);

struct LostRange {
  Lsn from;
  Lsn to;
  std::string why;
};

// All that the input has of a history, whatever is wrong with it.
struct Remains {
  std::vector<std::shared_ptr<const Base>> bases;  // those with sound headers, by rising `end`
  Log log;                                         // as readable_log() gives it
  std::vector<LogSegment> flawed_log;              // of log backups that are cut short or damaged
  std::vector<LostRange> lost;                     // those backups, and the gaps
  std::vector<std::string> unreadable;             // why other files are of no use
};

// Not thread-safe.
class Inventory {
 public:
  // Reads headers only. Throws UsageError if `database` or `fork` is needed or matches nothing,
  // and InputError if there is nothing to read. The observer must outlive the inventory.
  Inventory(InputOptions options, Observer& observer);
  ~Inventory();

  const DatabaseIdentity& database() const;
  const std::vector<Gap>& gaps() const;

  // Every record in the input once, with or without a base: log backups, the log inside full and
  // differential backups, and all VLFs of an .ldf. This log can have holes, where a segment's
  // `first` is not its predecessor's `end`. A hole that is only the unlogged time before a base,
  // or lies among an .ldf's inactive VLFs, is no error; one of gaps() within [from, end) throws
  // InputError, as does a backup in that range that cannot be read. The log is not cut to the
  // range. A gap before the first log backup is only warned of.
  Log all_log(std::optional<Lsn> from = {}, std::optional<Lsn> end = {}) const;

  // The same log, but this never throws: gaps and backups that cannot be read are holes too.
  Log readable_log() const;

  Remains remains() const;

  // Whether the headers of every file could be read.
  bool is_flawless() const;

  // The last LSN, excluded, of the last backup set in a file. Throws UsageError if it has none.
  Lsn end_of_backup(const std::string& path) const;

  // For the changes that commit in [from, end).
  //
  // Without `from`: the oldest base from which the log is unbroken up to `end`. With it: the
  // newest such base that ends at or before `from`, else the oldest later one whose log reaches
  // back to `from`, else, if `partial`, the oldest later one with the log around `from`. Throws
  // InputError if there is no base, or a gap or an unreadable backup is in the way.
  Chain chain_for_changes(std::optional<Lsn> from, std::optional<Lsn> end, bool partial) const;

  // For the rows as of `cut`, or of the end of the input: the newest base that ends at or before
  // it. Throws InputError as above, and if the cut is before every base.
  Chain chain_for_snapshot(std::optional<Lsn> cut) const;

  // The newest readable base that ends at or before `point`, even if its log does not reach that
  // far. Asking only for its end opens nothing.
  std::optional<Chain> newest_base(Lsn point) const;
  std::optional<Lsn> end_of_newest_base(Lsn point) const;

  // Every base with the unbroken log around it, by rising `end`. Throws InputError if a backup
  // cannot be read; gaps are left to the caller.
  std::vector<Chain> all_chains() const;

  // Reads every backup in full, checking chunk checksums and, where the backup was taken WITH
  // CHECKSUM, the stream checksums. Returns the bytes read; throws InputError for a mismatch.
  u64 verify_checksums(Workers& workers) const;

  // Looks at the paths again, and reads the files that are new or changed. True if there were any,
  // or some are gone. Ask for a new chain then: its log goes further.
  bool rescan();

  // With `follow`: a sentence for each thing that is being waited for.
  std::vector<std::string> awaited() const;

  // The unbroken log from `from` on, which needs no base; empty if the input has nothing there.
  // Throws InputError as chain_for_changes does.
  Log log_from(Lsn from) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace trnkit
