#include "engine/verify.hpp"

#include "apply/encoders/json_text.hpp"
#include "base/error.hpp"
#include "tools/commands.hpp"
#include "tools/common_options.hpp"
#include "tools/console.hpp"

namespace trnkit {
namespace {

struct VerifyArguments {
  InputArguments input;
  bool json = false;
};

std::string verification_json(const Verification& result) {
  const PageComparison& pages = result.pages;
  std::string reasons;
  for (const auto& [reason, count] : pages.not_compared) {
    reasons += fmt::format("{}{}:{}", reasons.empty() ? "" : ",", json_string(reason), count);
  }
  return fmt::format(
      R"({{"pages_compared":{},"pages_redone":{},"pages_different":{},"allocations_compared":{},)"
      R"("pages_not_compared":{{{}}},"records":{},"differences":{},"gaps":{}}}{})",
      pages.compared, pages.redone, pages.different, pages.allocations_compared, reasons,
      result.records, json_array(pages.differences, json_string),
      json_array(result.gaps, json_string), '\n');
}

std::string verification_text(const Verification& result) {
  const PageComparison& pages = result.pages;
  std::string text = fmt::format(
      "{:>12} log records in intact blocks\n{:>12} pages compared with a later copy, {} after "
      "redo\n"
      "{:>12} pages compared for being allocated\n{:>12} pages differ\n",
      result.records, pages.compared, pages.redone, pages.allocations_compared, pages.different);
  for (const auto& [reason, count] : pages.not_compared) {
    text += fmt::format("{:>12} pages not compared: {}\n", count, reason);
  }
  for (const std::string& difference : pages.differences) {
    text += printable(difference) + "\n";
  }
  return text;
}

int run_verify(const VerifyArguments& arguments) {
  Source source(arguments.input.apply(), console());
  const Verification result = verify(source);
  print(arguments.json ? verification_json(result) : verification_text(result));
  if (!result.gaps.empty()) {
    throw InputError("{}", result.gaps.front());
  }
  if (!result.passed()) {
    throw InputError("{} redone pages differ from what SQL Server wrote", result.pages.different);
  }
  return 0;
}

}  // namespace

void add_verify_command(Command& program) {
  Command command = program.subcommand(
      "verify", "Check checksums, the chain, and redone pages against later backups",
      "trnkit verify backups/");
  const auto arguments = std::make_shared<VerifyArguments>();
  arguments->input.declare(command);
  command.flag("--json", arguments->json, "Print JSON");
  command.action([arguments] { return run_verify(*arguments); });
}

}  // namespace trnkit
