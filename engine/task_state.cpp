#include "engine/task_state.hpp"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "lsn/spelling.hpp"

namespace trnkit {
namespace {

constexpr u64 kLedgerVersion = 1;
constexpr const char* kTaskEntry = "task";
constexpr const char* kPositionEntry = "position";
constexpr const char* kTableEntry = "table";
constexpr const char* kSliceEntry = "slice";
constexpr const char* kStageNames[] = {"ready", "planned", "adopting", "loading", "stale"};

constexpr std::pair<const char*, u64 TableState::*> kTableCounts[] = {
    {"loaded", &TableState::loaded},
    {"inserts", &TableState::inserts},
    {"updates", &TableState::updates},
    {"deletes", &TableState::deletes},
    {"schema_changes", &TableState::schema_changes}};

std::string slice_entry(ObjectId table, size_t slice) {
  return fmt::format("{}/{}", entry_name(kSliceEntry, table), slice);
}

void write_shaping(LedgerEntry& entry, const Shaping& shaping) {
  entry.set_list("tables", shaping.tables);
  entry.set_list("excluded_tables", shaping.excluded_tables);
  entry.set("assume_no_aborted_rows", shaping.assume_no_aborted_rows);
  entry.set("mappings", shaping.mappings);
  entry.set("target_schema", shaping.target_schema);
  entry.set("lob_limit", shaping.lob_limit ? std::to_string(*shaping.lob_limit) : "");
  entry.set("srid", shaping.srid);
  entry.set("round_times", shaping.values.round_times);
  entry.set("cut_long", shaping.values.cut_long);
  std::vector<std::string> pairs;
  for (const auto& [character, replacement] : shaping.values.replacements) {
    pairs.insert(pairs.end(), {character, replacement});
  }
  entry.set_list("replacements", pairs);
}

Shaping read_shaping(const LedgerEntry& entry) {
  Shaping shaping = {.tables = entry.list("tables"),
                     .excluded_tables = entry.list("excluded_tables"),
                     .assume_no_aborted_rows = entry.flag("assume_no_aborted_rows"),
                     .mappings = entry.get("mappings"),
                     .target_schema = entry.get("target_schema"),
                     .srid = entry.get("srid"),
                     .values = {entry.flag("round_times"), entry.flag("cut_long")}};
  if (!entry.get("lob_limit").empty()) {
    shaping.lob_limit = entry.number("lob_limit");
  }
  const std::vector<std::string> pairs = entry.list("replacements");
  for (size_t i = 0; i + 1 < pairs.size(); i += 2) {
    shaping.values.replacements[pairs[i]] = pairs[i + 1];
  }
  return shaping;
}

}  // namespace

DecodeOptions Shaping::decode_options(Mapper& mapper) const {
  DecodeOptions options = {.tables = tables,
                           .excluded_tables = excluded_tables,
                           .lob_limit = lob_limit,
                           .assume_no_aborted_rows = assume_no_aborted_rows,
                           .self_contained = true,
                           .tables_may_be_gone = true};
  if (!mappings.empty()) {
    options.selects = [&mapper](const Table& table) { return mapper.selects(table); };
  }
  return options;
}

// A run that stopped at a value goes on with the option that its error named.
bool Shaping::keeps_values_of(const Shaping& earlier) const {
  ValueOptions allowed = earlier.values;
  allowed.round_times |= values.round_times;
  allowed.cut_long |= values.cut_long;
  if (const auto nul = values.replacements.find({'\0'}); nul != values.replacements.end()) {
    allowed.replacements.insert(*nul);
  }
  return values == allowed && lob_limit == earlier.lob_limit && srid == earlier.srid;
}

const char* to_string(TableState::Stage stage) { return kStageNames[static_cast<size_t>(stage)]; }

void require_task_name(const std::string& task) {
  const auto is_allowed = [](char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_'; };
  if (task.empty() || task.size() > 64 || !std::ranges::all_of(task, is_allowed)) {
    throw UsageError("--task takes up to 64 letters, digits, - and _");
  }
}

TaskState::TaskState(const Ledger& ledger) {
  if (!ledger.contains(kTaskEntry)) {
    return;
  }
  const LedgerEntry task(ledger.at(kTaskEntry));
  if (task.number("version") != kLedgerVersion || !ledger.contains(kPositionEntry)) {
    throw Error(
        "the target's position is damaged, or of a format ({}) that this trnkit cannot read",
        task.get("version"));
  }
  database_ = task.get("database");
  family_ = task.get("family");
  shaping_ = read_shaping(task);
  const LedgerEntry place(ledger.at(kPositionEntry));
  position = {.resume_from = parse_lsn(place.get("resume_from")),
              .reached = parse_lsn(place.get("reached")),
              .commit_time = place.get("commit_time"),
              .fork = place.get("fork")};
  if (!place.get("events_done").empty()) {
    position.events_done = place.number("events_done");
  }
  for (const auto& [name, value] : ledger) {
    const size_t slash = name.rfind('/');
    if (const std::optional<ObjectId> id = table_of_entry(kTableEntry, name)) {
      const LedgerEntry entry(value);
      TableState& table = tables_[*id];
      table.name = entry.get("name");
      table.layout = entry.get("layout");
      table.stage = static_cast<TableState::Stage>(
          std::find(kStageNames, std::end(kStageNames) - 1, entry.get("stage")) - kStageNames);
      for (const auto& [field, count] : kTableCounts) {
        table.*count = entry.number(field);
      }
    } else if (const auto owner = table_of_entry(kSliceEntry, name.substr(0, slash))) {
      tables_[*owner].slices[std::stoull(name.substr(slash + 1))] = std::stoull(value);
    }
  }
}

bool TaskState::all_ready() const {
  return std::ranges::all_of(
      tables_, [](const auto& table) { return table.second.stage == TableState::Stage::ready; });
}

void TaskState::require_started(const std::string& task) const {
  if (is_new()) {
    throw UsageError("the target holds no task '{}'; `trnkit replay` starts one", task);
  }
}

void TaskState::require_family(const DatabaseIdentity& source, bool named) const {
  if (family_ != guid_text(source.family)) {
    throw UsageError("the target was fed from another database: {} of family {}, not {} of {}",
                     database_, family_, source.name, guid_text(source.family));
  }
  if (!named && database_ != source.name) {
    throw UsageError(
        "the target was fed from the database {}, not {}; if that was renamed, confirm it with "
        "--database",
        database_, source.name);
  }
}

void TaskState::require_fork(const DatabaseIdentity& source) const {
  const std::string fork = guid_text(source.fork_before(position.resume_from));
  if (fork != position.fork) {
    throw UsageError(
        "the target was fed from another recovery fork: at {} it followed {}, and these backups "
        "follow {}; choose with --fork, or load anew with --restart",
        position.resume_from, position.fork, fork);
  }
}

void TaskState::define(const DatabaseIdentity& source, const Shaping& shaping) {
  database_ = source.name;
  family_ = guid_text(source.family);
  shaping_ = shaping;
  LedgerEntry task;
  task.set("version", kLedgerVersion);
  task.set("database", database_);
  task.set("family", family_);
  write_shaping(task, shaping);
  updates_[kTaskEntry] = task.text();
}

TableState& TaskState::edit(ObjectId table) {
  edited_.insert(table);
  return tables_[table];
}

void TaskState::erase(ObjectId table) {
  forget_slices(table);
  tables_.erase(table);
  edited_.erase(table);
  updates_[entry_name(kTableEntry, table)] = "";
}

void TaskState::forget_slices(ObjectId table) {
  for (const auto& [slice, rows] : std::exchange(edit(table).slices, {})) {
    updates_[slice_entry(table, slice)] = "";
  }
}

Ledger TaskState::updates(const DatabaseIdentity& source) {
  LedgerEntry place;
  position.fork = guid_text(source.fork_before(position.resume_from));
  place.set("resume_from", to_string(position.resume_from));
  place.set("events_done", position.events_done ? std::to_string(*position.events_done) : "");
  place.set("reached", to_string(position.reached));
  place.set("commit_time", position.commit_time);
  place.set("fork", position.fork);
  updates_[kPositionEntry] = place.text();
  for (const ObjectId id : std::exchange(edited_, {})) {
    const TableState& table = tables_.at(id);
    LedgerEntry entry;
    entry.set("name", table.name);
    entry.set("stage", to_string(table.stage));
    entry.set("layout", table.layout);
    for (const auto& [field, count] : kTableCounts) {
      entry.set(field, table.*count);
    }
    updates_[entry_name(kTableEntry, id)] = entry.text();
  }
  return std::exchange(updates_, {});
}

Ledger TaskState::slice_done(ObjectId table, size_t slice, u64 rows) {
  return {{slice_entry(table, slice), std::to_string(rows)}};
}

}  // namespace trnkit
