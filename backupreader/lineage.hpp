// Sorts what was found into databases and their recovery forks. Names decide nothing alone: a
// family outlives restores, and a fork outlives renaming.
#pragma once

#include "backupreader/inventory.hpp"
#include "backupreader/survey.hpp"

namespace trnkit {

// The files that were written on one fork of one database.
struct Branch {
  std::vector<std::string> names;  // oldest first
  Guid family{};
  Fork fork;
  Guid parent{};
  Lsn end;  // of all that it holds
  std::vector<BackupSetPtr> sets;
  std::vector<DatabaseFilePtr> files;

  const std::string& name() const { return names.back(); }
};

// One history of a database: its ancestors' branches, oldest first, and then its own. Of an
// ancestor, only what came before the next branch's start belongs to it.
using Line = std::vector<const Branch*>;

DatabaseIdentity identity_of(const Line& line);

class Lineage {
 public:
  explicit Lineage(const Findings& findings);

  // Files that cannot be read, or that belong to nothing else in the input.
  const std::vector<Flaw>& unreadable() const { return unreadable_; }

  // The histories that match; empty text matches all. Throws UsageError if text matches none.
  std::vector<Line> lines(const std::string& database, const std::string& fork) const;

  // The same, and also throws UsageError if several match, and InputError if there is none at all.
  Line only_line(const std::string& database, const std::string& fork) const;

 private:
  void add_set(const BackupSetPtr& set);
  void add_primary(const DatabaseFilePtr& primary);
  void add_other_file(const DatabaseFilePtr& file);
  void join_renamed();
  const Branch* parent_of(const Branch& branch) const;
  bool is_continued(const Branch& branch) const;
  Line line_to(const Branch& tip) const;

  std::vector<Branch> branches_;
  std::vector<Flaw> unreadable_;
};

}  // namespace trnkit
