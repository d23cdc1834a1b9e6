#include "tools/target_arguments.hpp"

#include "tools/console.hpp"

namespace trnkit {

void declare_target(Command& command, TargetOptions& target) {
  command.option("--to", "URL", target.url,
                 "sqlite:FILE, postgresql://USER@HOST/DB, mysql://USER@HOST/DB, kafka://HOST:PORT, "
                 "csv:DIR or parquet:DIR");
  command.set_required("--to", true);
  command.option("--task", "NAME", target.task, "Which, if several feed one target");
}

int report_rejections(const TaskStatus& status) {
  for (const auto& [table, rows] : status.rejections) {
    console().warn(fmt::format("{}: {} rows were set aside in trnkit_exceptions", table, rows));
  }
  for (const std::string& table : status.suspended) {
    console().warn(fmt::format("{0} is suspended; bring it back with --reload {0}", table));
  }
  return status.rejections.empty() && status.suspended.empty() ? 0 : kTargetDiffers;
}

}  // namespace trnkit
