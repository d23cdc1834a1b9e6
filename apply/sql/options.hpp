// The choices that concern SQL targets.
#pragma once

#include <map>
#include <string>

#include "base/bytes.hpp"

namespace trnkit {

// What to do with a table that exists before the load.
enum class Prepare : u8 { refuse_rows, drop, truncate, keep };

// What to do with a row that the target will not take. All but `stop` and `repair` put it into
// the exceptions table. `repair` updates a row that an insert meets, and inserts a missing one.
enum class OnError : u8 { stop, log, suspend, repair };

struct ErrorPolicy {
  OnError insert = OnError::stop;
  OnError update = OnError::stop;
  OnError remove = OnError::stop;
  OnError value = OnError::stop;     // a value that the column cannot store
  OnError too_long = OnError::stop;  // one that is longer than the column

  // After this many rejected rows in one table, `escalation` applies instead. 0 means never.
  u64 escalate_after = 0;
  OnError escalation = OnError::stop;
};

// Choices that lose something, so that values fit. None is on by default.
struct ValueOptions {
  bool round_times = false;  // to microseconds and UTC, without companion columns
  bool cut_long = false;     // to the length of a column that exists already
  std::map<std::string, std::string> replacements;  // characters, and what to write for them

  friend bool operator==(const ValueOptions&, const ValueOptions&) = default;
};

struct SqlOptions {
  bool transactional = false;
  Prepare prepare = Prepare::refuse_rows;
  u64 batch_changes = 1'000'000;
  size_t batch_bytes = 0;  // 0: an eighth of the memory budget
  double batch_seconds = 10;
  unsigned load_connections = 0;  // 0: one for each thread, up to eight
  unsigned timeout_seconds = 30;  // for a server that hangs, and for a lock
  ErrorPolicy errors;
  ValueOptions values;
};

}  // namespace trnkit
