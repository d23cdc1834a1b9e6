// Ready-made scripts. Each writes a base, a chain of log backups and expected.jsonl to a folder.
#pragma once

#include "testdata/database.hpp"

namespace trnkit::testdata {

struct WorkloadOptions {
  std::string name = "shop";
  std::optional<u64> changes;  // after the base; each workload has its own default
  std::optional<u64> rows;     // in the base; so too
  unsigned log_backups = 4;
  bool busy_base = true;     // transactions run while the full backup is taken
  bool later_bases = false;  // also a differential halfway, and a full backup at the end
  bool data_files = false;   // .mdf and .ldf instead of backups
  double seconds_per_transaction = 0.01;
  double clock_step = 0;  // seconds by which the clock is set forward or back halfway
  bool note_cuts = false;
  std::vector<std::string> without;  // features that `random` leaves out: see random_features()
  ServerOptions server;              // has the seed
};

// The committed rows when the log ended at `lsn`.
struct Cut {
  Lsn lsn;
  Contents rows;
};

struct Generated {
  std::vector<BackupFiles> bases;  // full and differential, oldest first
  std::vector<BackupFiles> logs;
  std::vector<std::string> data_files;
  std::vector<Cut> cuts;  // with note_cuts: at the base's end, now and then, and at the log's end
  std::string expected;   // the path of expected.jsonl
  u64 changes = 0;        // roughly: some of them are rolled back
};

struct WorkloadSummary {
  std::string name;
  std::string description;
};
std::vector<WorkloadSummary> workloads();
std::vector<std::string> random_features();

// Throws UsageError for an unknown workload or impossible options.
Generated generate(const std::string& folder, const WorkloadOptions& options);

}  // namespace trnkit::testdata
