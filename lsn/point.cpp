#include "lsn/point.hpp"

#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "base/error.hpp"
#include "lsn/spelling.hpp"

namespace trnkit {
namespace {

constexpr std::string_view kCheckpointPrefix = "trnkit:";
constexpr std::string_view kCheckpointVersion = "v1:";

std::optional<std::string_view> after_prefix(std::string_view text, std::string_view prefix) {
  if (absl::AsciiStrToLower(std::string(text.substr(0, prefix.size()))) != prefix) {
    return std::nullopt;
  }
  return text.substr(prefix.size());
}

// Only the full 8:8:4 form, so that text which was cut short is not taken for another place.
std::optional<Lsn> hex_triple(std::string_view text) {
  const bool shaped = text.size() == Lsn::kTextSize && text[8] == ':' && text[17] == ':';
  return shaped ? try_parse_lsn(text) : std::nullopt;
}

// Such as "13:45:00", which is also a decimal triple.
bool is_time_of_day(std::string_view text) {
  const bool shaped = text.size() == 8 && text[2] == ':' && text[5] == ':';
  const std::optional<Lsn> parts = shaped ? try_parse_lsn(text) : std::nullopt;
  return parts && parts->vlf < 24 && parts->block < 60 && parts->slot < 60;
}

ResumePoint parse_own_checkpoint(std::string_view body) {
  const std::optional<std::string_view> position = after_prefix(body, kCheckpointVersion);
  if (!position) {
    throw UsageError("the checkpoint '{}{}' is of a version that this trnkit does not read",
                     kCheckpointPrefix, body);
  }
  if (const std::optional<Lsn> lsn = hex_triple(*position)) {
    return {*lsn};
  }
  throw UsageError("the checkpoint '{}{}' is cut short or altered", kCheckpointPrefix, body);
}

Lsn parse_dms_checkpoint(std::string_view text) {
  constexpr size_t kPositionField = 2;
  const std::vector<std::string> fields = absl::StrSplit(std::string(text), '#');
  const std::string position = fields.size() > kPositionField ? fields[kPositionField] : "";
  std::optional<Lsn> lowest;
  for (size_t at = 0; at < position.size(); ++at) {
    const std::optional<Lsn> lsn =
        hex_triple(std::string_view(position).substr(at, Lsn::kTextSize));
    if (lsn && !lsn->is_null() && (!lowest || *lsn < *lowest)) {
      lowest = lsn;
    }
  }
  if (!lowest) {
    throw UsageError("the DMS checkpoint '{}' has no SQL Server LSN in its third field", text);
  }
  return *lowest;
}

}  // namespace

std::string checkpoint_text(Lsn resume_from) {
  return fmt::format("{}{}{}", kCheckpointPrefix, kCheckpointVersion, resume_from);
}

Point parse_point(std::string_view text) {
  text = unwrap_pasted(text);
  if (const auto name = after_prefix(text, "mark:"); name && !name->empty()) {
    return MarkPoint{std::string(*name)};
  }
  if (const auto body = after_prefix(text, kCheckpointPrefix)) {
    return parse_own_checkpoint(*body);
  }
  if (after_prefix(text, "checkpoint:")) {
    return parse_dms_checkpoint(text);
  }
  if (const auto written = after_prefix(text, "commit_time:")) {
    const TypedTime time = parse_time(*written);
    return TypedTime{time.units, time.offset.value_or(0)};
  }
  if (is_time_of_day(text)) {
    throw UsageError("'{0}' needs a date if it is a time, and brackets if it is an LSN: '({0})'",
                     text);
  }
  if (const std::optional<Lsn> lsn = try_parse_lsn(text)) {
    return *lsn;
  }
  if (const std::optional<TypedTime> time = try_parse_time(text)) {
    return *time;
  }
  throw UsageError(
      "'{}' is not a point; write an LSN (0000002b:000001f8:0011), a time ('2026-03-14 13:45'), "
      "mark:NAME or a checkpoint",
      text);
}

}  // namespace trnkit
