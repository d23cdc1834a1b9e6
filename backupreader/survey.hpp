// Tells by their content what each of the files under some paths is.
#pragma once

#include <map>

#include "backupreader/archive.hpp"
#include "backupreader/backup_set.hpp"
#include "backupreader/database_files.hpp"
#include "backupreader/file_list.hpp"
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
  struct Entry {
    FileVersion version{};
    bool settling = false;  // to be read again even if it stays the same
    std::vector<StripePtr> stripes;
    DatabaseFilePtr database_file;
    std::optional<Flaw> flaw;
  };

  Entry examine(const ListedFile& listed);
  void read_content(const ListedFile& listed, Entry& entry);
  void pass_over(const ListedFile& listed, const InputFile& file);

  std::vector<std::string> paths_;
  bool follow_;
  Observer& observer_;
  bool scanned_ = false;
  Unpacker unpacker_;
  std::map<std::string, Entry> entries_;
};

// Opens again the log of one backup or log file, by the `paths` and `backup` of a segment of it.
Log log_in_files(const std::vector<std::string>& paths, const Guid& backup);

}  // namespace trnkit
