// A database's own files: data files (.mdf, .ndf) and log files (.ldf).
#pragma once

#include "backupreader/backup_file.hpp"

namespace trnkit {

struct DatabaseFile {
  InputFilePtr file;
  u16 id = 0;
  bool is_log = false;
  u64 stated_size = 0;
  Guid binding{};    // shared by a database's files, unless its log was rebuilt
  std::string name;  // of the database in the primary file; otherwise the file's logical name

  // Only in the primary data file.
  Lsn checkpoint;
  Guid family{};
  Guid fork{};
  Guid parent_fork{};
  Lsn fork_start;

  // Only in a log file: its VLFs in order, up to the end of the log.
  std::vector<LogSegment> log;

  bool is_primary() const { return id == boot::kPage.file; }
};

using DatabaseFilePtr = std::shared_ptr<const DatabaseFile>;

bool starts_database_file(ByteView start);

// Throws InputError, or one of its kinds.
DatabaseFilePtr read_database_file(const InputFilePtr& file);

// The primary file comes first.
std::shared_ptr<const Base> open_data_files(const std::vector<DatabaseFilePtr>& files);

}  // namespace trnkit
