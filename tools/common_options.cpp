#include "tools/common_options.hpp"

#include <algorithm>
#include <filesystem>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include "base/error.hpp"
#include "base/memory.hpp"
#include "tools/console.hpp"

namespace trnkit {
namespace {

// Without quotes, `--until 2026-03-14 13:45` leaves the time of day among the paths.
void refuse_stray_time(const std::string& path) {
  const bool is_shaped_so = path.find(':') <= 2 && absl::ascii_isdigit(path[0]);
  if (std::error_code unknown; is_shaped_so && !std::filesystem::exists(path, unknown)) {
    throw UsageError("cannot find {0}; if it is part of a time, add quotes: '2026-03-14 {0}'",
                     path);
  }
}

}  // namespace

size_t parse_size(const std::string& text) {
  const size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::string tail = text.substr(digits);
  const std::string unit = absl::AsciiStrToLower(absl::StripAsciiWhitespace(tail));
  double number = 0;
  if (absl::SimpleAtod(text.substr(0, digits), &number)) {
    for (const std::string prefix : {"", "k", "m", "g", "t"}) {
      const bool matches = unit == prefix || unit == prefix + "b" || unit == prefix + "ib";
      if (matches && number < 0x1p62) {
        return static_cast<size_t>(number);
      }
      number *= 1024;
    }
  }
  throw UsageError("'{}' is not a size; write one like 512K, 256M or 2G", text);
}

void InputArguments::declare(Command& command) {
  command.option("PATH", "PATH", source.paths, "Backups, data and log files, or folders of them");
  command.option("--database", "NAME", source.database, "Which one, if the input holds several");
  command.option("--fork", "ID", source.fork, "Which recovery fork, as `info` lists them");
  command.option("--timezone", "ZONE", source.timezone,
                 "The server's clock, as Europe/Paris or +01:00 (default: what the files say)");
  command.option("--threads", "N", source.threads, "Threads to use (default: all cores)");
  command.option("--memory", "SIZE", memory, "Memory to use before spilling (default: 1G)");
  command.option("--temp-dir", "DIR", temp_dir, "Where to spill (default: $TMPDIR or /var/tmp)");
  command.flag("-v,--verbose", verbose, "Say more, such as which files were passed over");
}

SourceOptions InputArguments::apply() const {
  constexpr size_t kLeastMemory = size_t{16} << 20;
  constexpr unsigned kMostThreads = 1024;
  if (parse_size(memory) < kLeastMemory) {
    throw UsageError("--memory {} is too little; the least is 16M", memory);
  }
  if (source.threads > kMostThreads) {
    throw UsageError("--threads {} is too many; the most is {}", source.threads, kMostThreads);
  }
  std::ranges::for_each(source.paths, refuse_stray_time);
  set_memory_limit(parse_size(memory));
  if (!temp_dir.empty()) {
    if (std::error_code ignored; !std::filesystem::is_directory(temp_dir, ignored)) {
      throw UsageError("--temp-dir {} is not a folder", temp_dir);
    }
    set_temp_folder(temp_dir);
  }
  console().set_verbose(verbose);
  return source;
}

void DecodeArguments::declare(Command& command) {
  declare_tables(command, tables);
  command.option("--exclude-table", "SCHEMA.TABLE", excluded_tables, "Not this table; likewise");
  command.option("--lob", "full|none|limit:SIZE", lob, "How much of large values (default: full)");
  command.flag("--partial", partial, "Name the columns that the input lacks instead of stopping");
  command.flag("--assume-no-aborted-rows", assume_no_aborted_rows,
               "With ADR: sys.dm_tran_aborted_transactions was empty when the base was taken");
}

DecodeOptions DecodeArguments::options() const {
  constexpr std::string_view kLimit = "limit:";
  DecodeOptions result;
  result.tables = tables;
  result.excluded_tables = excluded_tables;
  result.partial = partial;
  result.assume_no_aborted_rows = assume_no_aborted_rows;
  const std::string mode = absl::AsciiStrToLower(lob);
  if (mode == "none") {
    result.lob_limit = 0;
  } else if (mode.starts_with(kLimit)) {
    result.lob_limit = parse_size(lob.substr(kLimit.size()));
  } else if (mode != "full") {
    throw UsageError("--lob takes full, none or limit:SIZE, not '{}'", lob);
  }
  return result;
}

void declare_tables(Command& command, std::vector<std::string>& tables) {
  command.option("--table", "SCHEMA.TABLE", tables, "Only this table; repeats, and takes *");
}

void declare_srid(Command& command, std::string& srid) {
  command.option("--srid", "stored|default|N", srid,
                 "Relabel shapes; default gives 0 and 4326, as DMS does");
}

void declare_from(Command& command, Window& window) {
  command.option("--from", "POINT", window.from,
                 "The first commit: an LSN, a time, mark:NAME or a checkpoint");
}

void declare_until(Command& command, Window& window) {
  command.option("--until", "POINT", window.until,
                 "The last commit: an LSN, a time, mark:NAME or a checkpoint");
}

}  // namespace trnkit
