// The SQLite file in a state folder.
#pragma once

#include <array>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <variant>

#include "base/buffer.hpp"
#include "lsn/lsn.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace trnkit {

// Thread-safe. One process has it at a time.
class StateDatabase {
 public:
  using Value = std::variant<i64, ByteView>;

  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    i64 integer(int column) const;
    ByteView bytes(int column) const;

   private:
    sqlite3_stmt* statement_;
  };

  // Makes the folder and the file, for the user alone, if need be.
  explicit StateDatabase(const std::string& folder);
  ~StateDatabase();

  // `sql` must outlive the database. Returns whether there was a row.
  bool run(const char* sql, std::initializer_list<Value> values = {},
           const std::function<void(const Row&)>& each_row = {});

  // Ends a failed transaction, unless the failure has done so.
  void roll_back();

  const std::string& path() const { return path_; }

 private:
  struct Closer {
    void operator()(sqlite3* database) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  void check(int status) const;

  std::string path_;
  std::recursive_mutex mutex_;
  std::unique_ptr<sqlite3, Closer> database_;
  std::map<const char*, std::unique_ptr<sqlite3_stmt, Closer>> statements_;
};

// How LSNs and bulk data are stored: as their ten bytes, and as zstd frames with a checksum.
std::array<u8, Wire<Lsn>::kSize> lsn_bytes(Lsn lsn);
ByteView compress_saved(ByteView plain, Buffer& out);
Buffer expand_saved(const StateDatabase& database, ByteView frame);

}  // namespace trnkit
