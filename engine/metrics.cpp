#include "engine/metrics.hpp"

#include <ctime>

#include <absl/strings/str_replace.h>
#include <absl/time/time.h>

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

}  // namespace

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

}  // namespace trnkit
