// The files of one table, in DMS's layout: SCHEMA/TABLE/LOAD00000001.csv, and change files that
// are named for a time. Files are only ever added.
#pragma once

#include "apply/targets/files/file_store.hpp"
#include "apply/targets/files/table_file.hpp"

namespace trnkit {

// What all of a target's tables share.
struct FileSetting {
  FileStore& store;
  TableFileFactory factory;
  std::string extension;  // with its dot
  EncoderOptions values;
  FileOptions files;
};

// A file that is being staged.
class OpenFile {
 public:
  OpenFile(const FileSetting& setting, const Table& table, bool stamped);

  TableFile& rows() { return *rows_; }
  u64 size() const { return staged_->size() + rows_->pending(); }

  // Returns the staged path.
  std::string finish();

 private:
  std::unique_ptr<StagedFile> staged_;
  std::unique_ptr<TableFile> rows_;
};

class TableFolder {
 public:
  // `stored` is what state() gave, or empty for a new folder.
  TableFolder(const FileSetting& setting, std::string name, const std::string& stored);
  std::string state() const;

  // A row of a change file. Positions are raised where needed, so that they always rise.
  void add_change(const Table& table, RowStamp stamp, std::span<const Cell> cells);

  // Says, with a row of Op T, that all earlier rows are gone.
  void mark_emptied(const Table& table, const RowStamp& stamp);

  // A load goes into load files if it is the first thing in the folder, and else into change files.
  void begin_load(const Table& table, bool again);
  bool loads_as_changes() const { return loads_as_changes_; }
  void add_load_file(const Table& table, std::string staged);

  // Whether files so far may hold values under a name that is now given to a new column.
  bool once_had_column(const std::string& name) const;
  void note_dropped_column(const std::string& name);

  void close_file();
  size_t pending() const { return file_ ? pending_ : 0; }
  void flush();

  // Closes the open file, and hands over those that are ready.
  void take_files(std::vector<FileMove>& moves);

 private:
  void open_file(const Table& table, i64 unix_microseconds);
  void describe(const Table& table, const std::string& file_name);

  const FileSetting& setting_;
  std::string name_;

  u64 load_files_ = 0;
  bool has_rows_ = false;  // since it was last emptied
  bool has_change_files_ = false;
  bool loads_as_changes_ = false;
  i64 last_file_milliseconds_ = 0;
  RowStamp last_;
  std::string described_;  // the fingerprint of the last schema that was written out
  std::string dropped_;    // the fingerprints of dropped columns' names

  std::optional<OpenFile> file_;
  std::string file_name_;
  i64 file_hour_ = 0;
  size_t pending_ = 0;
  std::vector<FileMove> ready_;
};

// Expands YYYY, MM, DD and HH. Throws UsageError for a pattern with anything else but / - and _.
std::string date_folder(std::string_view pattern, i64 unix_microseconds);

}  // namespace trnkit
