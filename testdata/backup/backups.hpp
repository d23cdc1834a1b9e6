// Checkpoints, the boot page, and every kind of copy of the database.
#pragma once

#include "testdata/backup/media.hpp"
#include "testdata/database.hpp"
#include "testdata/storage/journal.hpp"

namespace trnkit::testdata {

class Backups {
 public:
  Backups(Journal& journal, std::string folder, PageId first_catalog_page);

  // Does nothing while pages are being backed up.
  void checkpoint();

  // For full and differential backups, right after a checkpoint.
  void start(bool differential);
  void copy_share(double share);
  BackupFiles finish();

  BackupFiles back_up_log();
  std::vector<std::string> copy_files();

 private:
  static constexpr u16 kDatabaseNumber = 5;

  struct Set {
    char type = 0;
    Guid id{};
    Lsn first_lsn;
    Lsn last_lsn;
    CommitTime started;
    std::deque<MediaFile> stripes;

    // The pass over the data files that is under way.
    std::vector<PageId> extents;
    size_t copied = 0;
    std::map<PageId, Bytes> copied_early;
  };

  Guid new_guid();
  void set_boot_field(size_t offset, ByteView value, Context context = Context::boot_page);
  void release_log();

  void open_set(Set& set, char type, Lsn first_lsn);
  BackupFiles close_set(Set& set);
  void add_header(Set& set, mtf::Tag tag);
  Bytes set_record(const Set& set) const;
  Bytes file_record(const Set& set, u16 file, bool is_log) const;
  void add_vlf(Set& set, const VirtualLogFile& vlf, bool in_range);

  std::vector<PageId> chosen_extents(bool differential);
  Bytes copy_extent(PageId first);
  void begin_pass(Set& set);
  void copy_extents(Set& set, size_t until);
  void end_pass(Set& set);
  void clear_differential_maps();

  std::string file_name(u16 file, bool is_log) const;
  std::string copy_data_file(u16 file);
  std::string copy_log_file(u16 file);

  Journal& journal_;
  const ServerOptions& options_;
  std::string folder_;
  Dice dice_;
  Guid family_;
  Guid fork_;
  Guid binding_;
  LogTime created_;
  Lsn checkpoint_;
  Lsn recovery_start_;
  Guid last_full_{};
  Lsn last_full_checkpoint_;
  Lsn log_backed_up_to_;  // null before the first full backup
  unsigned sets_ = 0;
  std::optional<Set> running_;
};

}  // namespace trnkit::testdata
