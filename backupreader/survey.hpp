// Finds the files under some paths, and tells by their content what each is.
#pragma once

#include <map>

#include "backupreader/archive.hpp"
#include "backupreader/backup_set.hpp"
#include "backupreader/database_files.hpp"
#include "base/observer.hpp"

namespace trnkit {

struct Findings {
  std::vector<BackupSetPtr> sets;  // by rising last LSN
  std::vector<DatabaseFilePtr> database_files;

  // Files that could hold anything, of any database.
  std::vector<Flaw> unreadable;
};

class Survey {
 public:
  // With `follow`, damage in a file that changed a moment ago counts as incompleteness.
  Survey(std::vector<std::string> paths, bool follow, Observer& observer);

  // Reads the headers of files that are new or have changed. True if there were any, or some are
  // gone. The first call throws UsageError if a path does not exist.
  bool scan();

  Findings findings() const;

 private:
  struct Listed;
  struct Entry {
    std::array<i64, 3> version{};  // size and times
    bool settling = false;         // to be read again even if it stays the same
    std::vector<StripePtr> stripes;
    DatabaseFilePtr database_file;
    std::optional<Flaw> flaw;
  };

  Entry examine(const Listed& listed);
  void read_content(const Listed& listed, Entry& entry);
  void pass_over(const Listed& listed, const InputFile& file);

  std::vector<std::string> paths_;
  bool follow_;
  Observer& observer_;
  bool scanned_ = false;
  Unpacker unpacker_;
  std::map<std::string, Entry> entries_;
};

}  // namespace trnkit
