// How a command declares its arguments. It hides CLI11, which is slow to compile.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.hpp"

namespace CLI {
class App;
}  // namespace CLI

namespace trnkit {

// Targets of options must live until the command has run: keep them in a shared_ptr that the
// action captures. A name without dashes is a positional argument, and is required.
class Command {
 public:
  Command(CLI::App& app, std::function<int()>& chosen) : app_(&app), chosen_(&chosen) {}

  Command subcommand(const std::string& name, const std::string& summary,
                     const std::string& example);

  void flag(const std::string& name, bool& target, const std::string& help);

  // T is std::string, std::vector<std::string>, unsigned, u64, double or std::optional<u64>.
  template <class T>
  void option(const std::string& name, const std::string& placeholder, T& target,
              const std::string& help);

  void choice(const std::string& name, std::string& target, const std::vector<std::string>& values,
              const std::string& help);

  // Makes a declared option required, or a declared positional argument optional.
  void set_required(const std::string& name, bool required);

  // The action returns the exit status, or throws Error.
  void action(std::function<int()> run);

 private:
  CLI::App* app_;
  std::function<int()>* chosen_;
};

// Builds the command line with `declare`, parses, and runs the chosen action.
int run_program(int argc, const char* const* argv, const std::function<void(Command&)>& declare);

}  // namespace trnkit
