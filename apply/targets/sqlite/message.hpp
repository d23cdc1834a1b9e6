#pragma once

#include <string>
#include <system_error>

#include <sqlite3.h>

namespace trnkit {

// SQLite's last error, with the system's reason: "disk I/O error" alone could mean anything.
inline std::string sqlite_message(sqlite3* database) {
  const int status = sqlite3_errcode(database);
  const int cause = database == nullptr ? 0 : sqlite3_system_errno(database);
  const std::string message = sqlite3_errmsg(database);
  return (status == SQLITE_IOERR || status == SQLITE_CANTOPEN) && cause != 0
             ? message + ": " + std::generic_category().message(cause)
             : message;
}

}  // namespace trnkit
