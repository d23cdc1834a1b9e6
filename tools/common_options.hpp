// Options that several commands share.
#pragma once

#include "engine/source.hpp"
#include "tools/command.hpp"

namespace trnkit {

// "256M", "1.5 GB", "4096". Throws UsageError.
size_t parse_size(const std::string& text);

// PATH..., --database, --fork, --timezone, --threads, --memory, --temp-dir and --verbose.
struct InputArguments {
  void declare(Command& command);

  // Applies the process-wide settings. Use as `Source source(input.apply(), console())`.
  SourceOptions apply() const;

  SourceOptions source;
  std::string memory = "1G";
  std::string temp_dir;
  bool verbose = false;
};

// --table, --exclude-table, --lob, --partial and --assume-no-aborted-rows.
struct DecodeArguments {
  void declare(Command& command);
  DecodeOptions options() const;

  std::vector<std::string> tables;
  std::vector<std::string> excluded_tables;
  std::string lob = "full";
  bool partial = false;
  bool assume_no_aborted_rows = false;
};

void declare_tables(Command& command, std::vector<std::string>& tables);
void declare_srid(Command& command, std::string& srid);
void declare_from(Command& command, Window& window);
void declare_until(Command& command, Window& window);

}  // namespace trnkit
