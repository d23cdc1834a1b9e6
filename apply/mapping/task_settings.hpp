// A DMS task-settings file. What it leaves out keeps our default, which loses nothing, not DMS's.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "apply/sql/options.hpp"

namespace trnkit {

// What a source's DROP or TRUNCATE does to the target.
enum class OnDdl : u8 { apply, hold, stop };

struct TaskSettings {
  SqlOptions sql;
  std::optional<size_t> lob_limit;  // as in DecodeOptions
  std::string target_schema;
  OnDdl on_drop = OnDdl::apply;
  OnDdl on_truncate = OnDdl::apply;
  double retry_seconds = 300;  // for how long a lost connection is tried again

  // Gives the names of the settings that mean nothing offline. Throws UsageError, also for one that
  // would change the data and that we lack.
  std::vector<std::string> read(std::string_view text);
};

}  // namespace trnkit
