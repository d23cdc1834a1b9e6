// What RESTORE HEADERONLY and FILELISTONLY show of a backup set.
#pragma once

#include <string>
#include <vector>

#include "backupreader/mtf_layout.hpp"

namespace trnkit {

// The name of a database, server or file, from UTF-16.
std::string stored_name(ByteView utf16);

struct BackedUpFile {
  u16 id = 0;
  u32 pages = 0;
  u32 pages_in_first_pass = 0;
};

struct SetHeader {
  char type = 0;  // one of mtf::scin's letters
  Guid id{};
  u16 position = 0;
  std::string database;
  std::string server;
  u8 major_version = 0;
  u8 minor_version = 0;
  u16 build = 0;
  u32 flags = 0;
  u32 status = 0;
  CommitTime started;

  // In a full or differential backup that lacks its end, these can be too low.
  Lsn first;
  Lsn end;

  Guid family{};
  Guid binding{};
  Guid fork{};
  Guid parent_fork{};
  Lsn fork_start;
  Guid differential_base{};

  std::vector<BackedUpFile> data_files;  // by rising id
  bool has_tde_key = false;

  bool is_log() const { return type == mtf::scin::kLog; }
  bool is_full() const { return type == mtf::scin::kFull; }
  bool is_differential() const { return type == mtf::scin::kDifferential; }

  // "full", "differential", "log", "file" and so on.
  std::string_view type_name() const;
  std::string_view recovery_model() const;

  void read_set_start(ByteView block);

  // Takes an MQCI stream. The set's last one corrects its first.
  void read_records(ByteView records, bool is_first);
};

}  // namespace trnkit
