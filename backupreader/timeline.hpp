// One history laid out along its LSNs: where there is log, where there are bases, and what is
// missing or cannot be read.
#pragma once

#include "backupreader/lineage.hpp"

namespace trnkit {

// A stretch without holes. A base that no log reaches makes a run of its own, perhaps an empty one.
struct Run {
  Log log;
  std::string first_file;
  std::string last_file;

  // Where its log backups or log files start, if it has more than the log inside bases.
  std::optional<Lsn> kept_first;
  std::string first_kept_file;
  bool only_log_files = true;

  bool reaches(Lsn lsn) const { return log.first <= lsn && lsn <= log.end; }
};

// A full backup, a differential with its full, or data files.
struct BaseEntry {
  std::string file;
  Lsn first;
  Lsn end;
  BackupSetPtr full;
  BackupSetPtr differential;
  std::vector<DatabaseFilePtr> data_files;
  std::optional<Flaw> flaw;
  bool is_unusable_by_nature = false;  // a differential without its full, a file backup
  std::optional<LogTime> started;

  std::shared_ptr<const Base> open() const;
};

class Timeline {
 public:
  explicit Timeline(const Line& line);

  const std::vector<BackupSetPtr>& sets() const { return sets_; }
  const std::vector<Run>& runs() const { return runs_; }
  const std::vector<BaseEntry>& bases() const { return bases_; }  // by rising end
  const std::vector<Gap>& gaps() const { return gaps_; }

  // Log backups that cannot be read, and whose log no other file holds.
  const std::vector<BackupSetPtr>& lost_logs() const { return lost_logs_; }

  // Set if two log files tell different stories, so that none of the log can be trusted.
  const std::optional<std::string>& conflict() const { return conflict_; }

  const Run* run_at(Lsn lsn) const;

  // What is missing between an LSN and the next run.
  Gap gap_after(Lsn lsn) const;

 private:
  struct Piece;

  void add_branch(const Branch& branch, Lsn limit, std::vector<Piece>& pieces);
  void add_backup_base(const BackupSetPtr& set);
  void add_data_files(const Branch& branch, const DatabaseFilePtr& primary);
  void add_to_runs(Piece piece);
  void add_zone_evidence();
  void find_gaps();

  std::vector<BackupSetPtr> sets_;
  std::vector<Run> runs_;
  std::vector<BaseEntry> bases_;
  std::vector<Gap> gaps_;
  std::vector<BackupSetPtr> lost_logs_;
  std::optional<std::string> conflict_;
};

}  // namespace trnkit
