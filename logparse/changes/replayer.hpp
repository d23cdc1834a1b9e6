// Runs the log over the base, as recovery does, and stops at each commit that holds changes.
#pragma once

#include <memory>
#include <optional>

#include "logparse/changes/database.hpp"
#include "logparse/changes/lookahead.hpp"
#include "logparse/changes/options.hpp"
#include "logparse/changes/row_capture.hpp"
#include "logparse/changes/schema_events.hpp"
#include "logparse/records/log_reader.hpp"

namespace trnkit {

// All that it takes to run the log again, which is how a table that enters the selection late is
// caught up with.
struct ReplayRequest {
  Chain chain;
  DecodeOptions options;
  Services services;
  Lsn from;  // commits from here on are returned
  Lsn end;   // records from here on are not read
  std::shared_ptr<SchemaArchive> archive = std::make_shared<SchemaArchive>();
  absl::flat_hash_set<AllocationUnitId> always_tracked;

  void track_from_start(const UntrackedUnits& missed);

  // With no commit to return, the run is for the state at its end.
  bool is_snapshot() const { return from >= end; }
};

class Replayer {
 public:
  // The request must outlive it. It and next_commit() can throw UntrackedUnits.
  explicit Replayer(ReplayRequest& request);

  // Null at the end. The database is as the commit left it, and the transaction lasts until the
  // next call.
  Transaction* next_commit();
  const Commit& commit() const { return commit_; }

  // Goes on once the request's log is longer.
  void resume();

  Database& database() { return *database_; }

  // When rows of a table last changed for good. Kept for snapshots only.
  Lsn last_commit_on(ObjectId table) const;

 private:
  void check_catalog();
  void reload_catalog();
  void note_segment(const LogSegment& segment);
  void report_incomplete(const Transaction& transaction, std::string_view how);
  bool next_group();
  Transaction* process(const Record& record);
  void page_record(const Record& record);
  void pass_over(const Record& record, AllocationUnit* unit);
  void report_fault(const Record& record, const AllocationUnit& unit, PageFault fault);
  void begin(const Record& record);
  void compensate(const Record& record);
  void abort(const Record& record);
  Transaction* end_with_commit(const Record& record);
  void check_logged_in_full(Transaction& transaction);
  void note_commit_for_snapshot(const Transaction& transaction, Lsn lsn);

  ReplayRequest& request_;
  std::optional<Database> database_;
  std::optional<SchemaEvents> schemas_;
  std::optional<RowCapture> rows_;
  std::optional<LogReader> reader_;
  std::optional<LogChunk> chunk_;
  std::optional<Lookahead> lookahead_;
  size_t next_record_ = 0;
  size_t group_end_ = 0;
  size_t commit_block_ = 0;  // in the chunk
  Commit commit_;

  // The base lies beyond a gap, so only its schema is of use.
  bool base_is_detached_ = false;
  Lsn segment_end_;
  Lsn reload_catalog_at_ = Lsn::max();
  absl::flat_hash_map<ObjectId, Lsn> last_commits_;
};

}  // namespace trnkit
