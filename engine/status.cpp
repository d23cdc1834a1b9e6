#include "engine/status.hpp"

#include <algorithm>
#include <ctime>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/time/time.h>

#include "apply/sql/writer.hpp"

namespace trnkit {
namespace {

class MetricsPage {
 public:
  explicit MetricsPage(const std::string& task) : labels_(label("task", task)) {}

  static std::string label(const char* name, const std::string& value) {
    return fmt::format("{}=\"{}\"", name,
                       absl::StrReplaceAll(value, {{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}}));
  }

  void begin(const char* name, const char* type, const char* help) {
    name_ = name;
    text_ += fmt::format("# HELP trnkit_{0} {1}\n# TYPE trnkit_{0} {2}\n", name, help, type);
  }

  template <class Number>
  void add(Number value, const std::string& more_labels = "") {
    text_ += fmt::format("trnkit_{}{{{}{}{}}} {}\n", name_, labels_, more_labels.empty() ? "" : ",",
                         more_labels, value);
  }

  template <class Number>
  void gauge(const char* name, const char* help, Number value) {
    begin(name, "gauge", help);
    add(value);
  }

  const std::string& text() const { return text_; }

 private:
  std::string labels_;
  std::string name_;
  std::string text_;
};

// In seconds, on one clock for the whole log if its offsets are known.
double seconds_of(const CommitTime& time) {
  return static_cast<double>(time.local.ticks) / LogTime::kTicksPerSecond -
         time.offset.value_or(0) * 60;
}

}  // namespace

bool TaskStatus::loaded() const {
  return std::ranges::count(tables, TableState::Stage::ready, &TableState::stage) ==
         std::ssize(tables);
}

u64 TaskStatus::rejected_rows() const {
  u64 total = 0;
  for (const auto& [table, rows] : rejections) {
    total += rows;
  }
  return total;
}

TaskStatus status_of(const std::string& task, const Ledger& ledger) {
  const TaskState state(ledger);
  TaskStatus status = {.task = task, .database = state.database(), .position = state.position};
  for (auto [id, table] : state.tables()) {
    for (const auto& [slice, rows] : table.slices) {
      table.loaded += rows;
    }
    if (ledger.contains(entry_name(Rejections::kSuspended, id))) {
      status.suspended.push_back(table.name);
    }
    status.tables.push_back(std::move(table));
  }
  std::ranges::sort(status.tables, {}, &TableState::name);
  return status;
}

TaskLag lag_behind(Source& source, Lsn position) {
  const std::vector<Log>& pieces = source.log_pieces();
  TaskLag lag = {.log_end = pieces.empty() ? position : pieces.back().end};
  lag.caught_up = position >= lag.log_end;
  if (lag.caught_up) {
    return lag;
  }
  CommitIndex& commits = source.commits();
  const std::optional<FoundCommit> last = commits.last();
  lag.caught_up = !last || last->lsn < position;
  if (!lag.caught_up) {
    const CommitTime applied = commits.around(position).value_or(*last).time;
    lag.seconds = std::max(0.0, seconds_of(last->time) - seconds_of(applied));
  }
  return lag;
}

TaskStatus read_status(Target& target, const std::string& task) {
  const Ledger ledger = target.peek();
  if (TaskState(ledger).is_new()) {
    throw UsageError("the target holds no task '{}'; `trnkit replay` starts one", task);
  }
  TaskStatus status = status_of(task, ledger);
  status.rejections = target.rejections();
  return status;
}

std::string metrics_text(const TaskStatus& status) {
  MetricsPage page(status.task);
  page.begin("position_info", "gauge", "Every commit before this LSN is in the target.");
  page.add(1, MetricsPage::label("database", status.database) + "," +
                  MetricsPage::label("lsn", to_string(status.position.resume_from)));
  page.gauge("loaded", "Whether every table is loaded.", status.loaded() ? 1 : 0);
  page.gauge("updated_timestamp_seconds", "When this was written.", std::time(nullptr));
  absl::Time commit;
  if (absl::ParseTime(absl::RFC3339_full, status.position.commit_time, &commit, nullptr)) {
    page.gauge("commit_timestamp_seconds", "When the last transaction applied was committed.",
               absl::ToUnixSeconds(commit));
  }
  if (status.lag) {
    page.gauge("lag_seconds", "From the target's last commit to the backups' last.",
               status.lag->seconds);
  }
  page.gauge("suspended_tables", "Tables that an error policy stopped.", status.suspended.size());
  page.gauge("rejected_rows", "Rows in the exceptions table.", status.rejected_rows());
  page.begin("rows_total", "counter", "Rows loaded and changes applied, before netting.");
  for (const TableState& table : status.tables) {
    for (const auto& [op, count] : {std::pair{"load", table.loaded},
                                    {"insert", table.inserts},
                                    {"update", table.updates},
                                    {"delete", table.deletes},
                                    {"ddl", table.schema_changes}}) {
      page.add(count, MetricsPage::label("table", table.name) + "," + MetricsPage::label("op", op));
    }
  }
  return page.text();
}

void require_task_name(const std::string& task) {
  const auto is_allowed = [](char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_'; };
  if (task.empty() || task.size() > 64 || !std::ranges::all_of(task, is_allowed)) {
    throw UsageError("--task takes up to 64 letters, digits, - and _");
  }
}

}  // namespace trnkit
