#include <algorithm>
#include <array>
#include <csignal>
#include <exception>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <malloc.h>

#include "base/error.hpp"
#include "tools/commands.hpp"
#include "tools/console.hpp"

namespace {

struct Declaration {
  std::string_view name;
  void (*add)(trnkit::Command&);
};

constexpr std::array kCommands = std::to_array<Declaration>({
    // For looking at the input.
    {"info", trnkit::add_info_command},
    {"records", trnkit::add_records_command},

    // For reading rows.
    {"tables", trnkit::add_tables_command},
    {"changes", trnkit::add_changes_command},
    {"rows", trnkit::add_rows_command},
    {"verify", trnkit::add_verify_command},

    // For LSNs and transactions.
    {"lsn", trnkit::add_lsn_command},
    {"transactions", trnkit::add_transactions_command},
    {"undo", trnkit::add_undo_command},

    // For targets.
    {"replay", trnkit::add_replay_command},
    {"validate", trnkit::add_validate_command},
    {"status", trnkit::add_status_command},

    // For samples.
    {"bench", trnkit::add_bench_command},
    {"generate", trnkit::add_generate_command},
});

// Only the one that is named, if any is: declaring all takes a tenth of a short run.
void declare_commands(trnkit::Command& program, std::string_view first_argument) {
  const bool is_named = std::ranges::contains(kCommands, first_argument, &Declaration::name);
  for (const Declaration& command : kCommands) {
    if (!is_named || command.name == first_argument) {
      command.add(program);
    }
  }
}

// The message with *** for the password of any URL among the arguments. A URL in the wrong place
// is quoted as a path or an unknown argument.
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

// Batches come and go all the time. Giving their memory back to the kernel in between would cost
// a page fault for every 4 KB of output.
void keep_freed_memory() {
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 32 << 20);
  mallopt(M_TOP_PAD, 4 << 20);
}

}  // namespace

int main(int argc, char** argv) {
  keep_freed_memory();
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);  // so that a limit on file size is an error like a full disk
  const auto report = [&](const std::exception& error) {
    trnkit::console().say("error: ", without_passwords(error.what(), {argv, argv + argc}));
  };
  try {
    return trnkit::run_program(argc, argv, [&](trnkit::Command& program) {
      declare_commands(program, argc > 1 ? argv[1] : "");
    });
  } catch (const trnkit::Error& error) {
    report(error);
    return error.exit_status();
  } catch (const std::exception& error) {
    report(error);
    return 1;
  }
}
