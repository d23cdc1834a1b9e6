#include "tools/target_arguments.hpp"

#include <algorithm>
#include <csignal>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include "tools/console.hpp"

namespace trnkit {
namespace {

std::atomic<bool> stop_was_signalled = false;

size_t shown_width(const std::string& text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

void declare_target(Command& command, TargetOptions& target) {
  command.option("--to", "URL", target.url,
                 "sqlite:FILE, postgresql://USER@HOST/DB, mysql://USER@HOST/DB, kafka://HOST:PORT, "
                 "csv:DIR or parquet:DIR");
  command.set_required("--to", true);
  command.option("--task", "NAME", target.task, "Which, if several feed one target");
}

void FollowArguments::declare(Command& command) {
  command.flag("--follow", follow.enabled, "Wait for new log backups; Ctrl-C stops cleanly");
  command.option("--poll", "SECONDS", follow.poll_seconds,
                 "How often to look for them (default: 2)");
}

FollowOptions FollowArguments::apply() const {
  if (!(follow.poll_seconds >= 0.01 && follow.poll_seconds <= 86400)) {
    throw UsageError("--poll takes from 0.01 to 86400 seconds");
  }
  if (follow.enabled) {
    struct sigaction action = {};
    action.sa_handler = [](int) { stop_was_signalled = true; };
    action.sa_flags = SA_RESTART | SA_RESETHAND;
    sigaction(SIGINT, &action, nullptr);
    sigaction(SIGTERM, &action, nullptr);
  }
  return {follow.enabled, follow.poll_seconds, &stop_was_signalled};
}

void declare_state(Command& command, SourceOptions& source) {
  command.option("--state", "DIR", source.state_folder,
                 "Keep changed pages here, so that a restart reads only new log");
}

std::string without_passwords(std::string message, const std::vector<std::string>& arguments) {
  constexpr std::string_view kParameter = "password=";
  for (const std::string& argument : arguments) {
    const size_t scheme = argument.find("://");
    const size_t colon = argument.find(':', scheme == std::string::npos ? scheme : scheme + 1);
    if (const size_t at = argument.rfind('@'); at != std::string::npos && colon < at) {
      absl::StrReplaceAll({{argument.substr(colon, at + 1 - colon), ":***@"}}, &message);
    }
    const size_t parameter = absl::AsciiStrToLower(argument).find(kParameter);
    if (parameter != std::string::npos) {
      absl::StrReplaceAll({{argument.substr(parameter), "password=***"}}, &message);
    }
  }
  return message;
}

std::string aligned_columns(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths(rows.at(0).size());
  for (const std::vector<std::string>& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], shown_width(printable(row[i])));
    }
  }
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = printable(row[i]);
      const std::string padding(widths[i] - shown_width(cell), ' ');
      text += i == 0 ? fmt::format("{}{}", cell, padding) : fmt::format("  {}{}", padding, cell);
    }
    text += '\n';
  }
  return text;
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
