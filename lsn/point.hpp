// A POINT: a place in the log as a user names it.
#pragma once

#include <string>
#include <string_view>
#include <variant>

#include "lsn/lsn.hpp"
#include "lsn/typed_time.hpp"

namespace trnkit {

// The commit of the first transaction that was begun WITH MARK under this name.
struct MarkPoint {
  std::string name;

  friend bool operator==(const MarkPoint&, const MarkPoint&) = default;
};

// A place between commits: those before `resume_from` are done, and the others are not.
struct ResumePoint {
  Lsn resume_from;

  friend bool operator==(const ResumePoint&, const ResumePoint&) = default;
};

using Point = std::variant<Lsn, TypedTime, MarkPoint, ResumePoint>;

// Our checkpoint, "trnkit:v1:0000002b:000001f8:0012", for a ChangeBatch::resume_from.
std::string checkpoint_text(Lsn resume_from);

// Also reads DMS's stop position "commit_time:...", which is in UTC, and its checkpoints, which
// stand for the lowest LSN that they hold. Throws UsageError.
Point parse_point(std::string_view text);

}  // namespace trnkit
