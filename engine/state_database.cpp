#include "engine/state_database.hpp"

#include <cerrno>

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "apply/targets/sqlite/message.hpp"
#include "base/error.hpp"

namespace trnkit {

void StateDatabase::Closer::operator()(sqlite3* database) const { sqlite3_close_v2(database); }

void StateDatabase::Closer::operator()(sqlite3_stmt* statement) const {
  sqlite3_finalize(statement);
}

i64 StateDatabase::Row::integer(int column) const {
  return sqlite3_column_int64(statement_, column);
}

ByteView StateDatabase::Row::bytes(int column) const {
  const auto* data = static_cast<const u8*>(sqlite3_column_blob(statement_, column));
  return {data, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
}

StateDatabase::StateDatabase(const std::string& folder)
    : path_((folder.starts_with('/') ? folder : "./" + folder) + "/state.sqlite") {
  // SQLite gives its journal the file's own permissions.
  const bool has_folder = mkdir(folder.c_str(), S_IRWXU) == 0 || errno == EEXIST;
  const int made =
      has_folder ? open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR)
                 : -1;
  if (made >= 0) {
    close(made);
  } else if (errno != EEXIST) {
    throw Error("cannot make the state folder {}: {}", folder, errno_text());
  }
  sqlite3* opened = nullptr;
  const int status =
      sqlite3_open_v2(path_.c_str(), &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  database_.reset(opened);
  check(status);
  run("PRAGMA locking_mode = EXCLUSIVE");
  run("BEGIN EXCLUSIVE");
  run("COMMIT");
}

StateDatabase::~StateDatabase() = default;

void StateDatabase::check(int status) const {
  if (status == SQLITE_BUSY) {
    throw Error("{} is in use by another run; each needs its own --state", path_);
  }
  if (status == SQLITE_FULL || status == SQLITE_IOERR) {
    throw Error("cannot use {}: {}; once that is mended, the same command goes on", path_,
                sqlite_message(database_.get()));
  }
  if (status != SQLITE_OK && status != SQLITE_DONE) {
    throw Error("{}: {}; the state folder can be deleted at the cost of redoing old log", path_,
                sqlite_message(database_.get()));
  }
}

void StateDatabase::roll_back() {
  const std::lock_guard lock(mutex_);
  if (sqlite3_get_autocommit(database_.get()) == 0) {
    run("ROLLBACK");
  }
}

bool StateDatabase::run(const char* sql, std::initializer_list<Value> values,
                        const std::function<void(const Row&)>& each_row) {
  const std::lock_guard lock(mutex_);
  auto& prepared = statements_[sql];
  if (!prepared) {
    sqlite3_stmt* made = nullptr;
    check(sqlite3_prepare_v2(database_.get(), sql, -1, &made, nullptr));
    prepared.reset(made);
  }
  sqlite3_stmt* statement = prepared.get();
  sqlite3_reset(statement);
  int place = 0;
  for (const Value& value : values) {
    const ByteView* bytes = std::get_if<ByteView>(&value);
    check(bytes == nullptr ? sqlite3_bind_int64(statement, ++place, std::get<i64>(value))
                           : sqlite3_bind_blob64(statement, ++place, bytes->data(), bytes->size(),
                                                 SQLITE_STATIC));
  }
  bool has_rows = false;
  int status = sqlite3_step(statement);
  for (; status == SQLITE_ROW; status = sqlite3_step(statement)) {
    has_rows = true;
    if (each_row) {
      each_row(Row(statement));
    }
  }
  check(status);
  return has_rows;
}

std::array<u8, Wire<Lsn>::kSize> lsn_bytes(Lsn lsn) {
  std::array<u8, Wire<Lsn>::kSize> bytes{};
  Wire<Lsn>::store(bytes.data(), lsn);
  return bytes;
}

ByteView compress_saved(ByteView plain, Buffer& out) {
  static thread_local const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context(
      ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  out.clear();
  const MutableBytes room = out.extend(ZSTD_compressBound(plain.size()));
  const size_t size =
      ZSTD_compress2(context.get(), room.data(), room.size(), plain.data(), plain.size());
  if (ZSTD_isError(size) != 0) {
    throw Error("cannot compress the state: {}", ZSTD_getErrorName(size));
  }
  return out.view().first(size);
}

Buffer expand_saved(const StateDatabase& database, ByteView frame) {
  constexpr size_t kMostContents = size_t{64} << 20;
  const size_t size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  Buffer plain;
  if (size > kMostContents ||
      ZSTD_decompress(plain.extend(size).data(), size, frame.data(), frame.size()) != size) {
    throw Error("{} is damaged; delete it, at the cost of redoing old log", database.path());
  }
  return plain;
}

}  // namespace trnkit
