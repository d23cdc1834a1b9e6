#include "tools/command.hpp"

#include <CLI/CLI.hpp>

#include "base/error.hpp"

namespace trnkit {
namespace {

// CLI11 says "A subcommand is required" of a misspelled one too.
UsageError usage_error(const CLI::App& program, const CLI::ParseError& error) {
  const CLI::App* command = &program;
  std::string words = program.get_name();
  while (!command->get_subcommands().empty()) {
    command = command->get_subcommands().front();
    words += " " + command->get_name();
  }
  const std::string choices = CLI::detail::join(
      command->get_subcommands({}), [](const CLI::App* choice) { return choice->get_name(); },
      ", ");
  if (choices.empty()) {
    return UsageError("{}; see `{} --help`", error.what(), words);
  }
  const std::vector<std::string> unknown = command->remaining();
  return UsageError("{}; see `{} --help` for {}",
                    unknown.empty() ? "name a command" : "'" + unknown.front() + "' is no command",
                    words, choices);
}

}  // namespace

Command Command::subcommand(const std::string& name, const std::string& summary,
                            const std::string& example) {
  app_->require_subcommand(1);
  CLI::App* child = app_->add_subcommand(name, summary);
  child->footer("Example:\n  " + example);
  child->require_subcommand(0, 1);
  return {*child, *chosen_};
}

void Command::flag(const std::string& name, bool& target, const std::string& help) {
  app_->add_flag(name, target, help);
}

template <class T>
void Command::option(const std::string& name, const std::string& placeholder, T& target,
                     const std::string& help) {
  CLI::Option* added =
      app_->add_option(name, target, help)->type_name(placeholder == name ? "" : placeholder);
  if (name.starts_with('-')) {
    added->allow_extra_args(false);
  } else {
    added->required();
  }
  if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::optional<u64>>) {
    added->check([](const std::string& text) -> std::string {
      return text.starts_with('-') ? "must not be negative" : "";
    });
  }
}

using Text = const std::string&;
template void Command::option(Text, Text, std::string&, Text);
template void Command::option(Text, Text, std::vector<std::string>&, Text);
template void Command::option(Text, Text, unsigned&, Text);
template void Command::option(Text, Text, u64&, Text);
template void Command::option(Text, Text, double&, Text);
template void Command::option(Text, Text, std::optional<u64>&, Text);

void Command::choice(const std::string& name, std::string& target,
                     const std::vector<std::string>& values, const std::string& help) {
  app_->add_option(name, target, help)
      ->transform(CLI::IsMember(values, CLI::ignore_case).description(""))
      ->type_name(CLI::detail::join(values, "|"))
      ->capture_default_str();
}

void Command::set_required(const std::string& name, bool required) {
  app_->get_option(name)->required(required);
}

void Command::action(std::function<int()> run) {
  app_->callback([chosen = chosen_, run = std::move(run)] { *chosen = run; });
}

int run_program(int argc, const char* const* argv, const std::function<void(Command&)>& declare) {
  CLI::App app("Row changes from SQL Server backups, with no server.", "trnkit");
  app.set_version_flag("--version", "trnkit " TRNKIT_VERSION);
  app.footer("Example:\n  trnkit changes backups/ --table sales.Orders");
  std::function<int()> chosen;
  Command root(app, chosen);
  declare(root);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw usage_error(app, error);
  }
  return chosen();
}

}  // namespace trnkit
