// Each of these adds one command to the program, and has a file of its own.
#pragma once

#include "tools/command.hpp"

namespace trnkit {

// For looking at the input.
void add_info_command(Command& program);
void add_records_command(Command& program);

// For reading rows.
void add_tables_command(Command& program);
void add_changes_command(Command& program);
void add_rows_command(Command& program);
void add_verify_command(Command& program);

// For LSNs and transactions.
void add_lsn_command(Command& program);
void add_transactions_command(Command& program);
void add_undo_command(Command& program);

// For targets.
void add_replay_command(Command& program);
void add_validate_command(Command& program);
void add_status_command(Command& program);

// For trying it out: timings and samples.
void add_bench_command(Command& program);
void add_generate_command(Command& program);

}  // namespace trnkit
