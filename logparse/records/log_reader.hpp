// From log bytes to verified blocks, and from blocks to records.
#pragma once

#include <exception>
#include <optional>
#include <vector>

#include "backupreader/sources.hpp"
#include "base/buffer.hpp"
#include "base/observer.hpp"
#include "base/pipeline.hpp"
#include "format/log_block.hpp"
#include "logparse/records/record.hpp"

namespace trnkit {

// A verified block without its stamps. Slots [first_slot, end_slot) are the ones asked for.
struct LogBlock {
  ByteView bytes;  // up to the end of the slot array
  u32 vlf = 0;
  u32 number = 0;
  u16 first_slot = 1;
  u16 end_slot = 1;

  std::optional<LogTime> closed_at_utc() const {
    if (bytes[log_block::kVersion] < log_block::kVersionWithUtc) {
      return std::nullopt;
    }
    return bytes[log_block::kClosedAtUtc];
  }

  Record record(u16 slot) const {
    const size_t count = Wire<u16>::load(bytes.data() + log_block::kRecordCount.offset);
    const u8* entry = bytes.end() - 2 * slot;
    const size_t start = Wire<u16>::load(entry);
    const size_t end = slot == count ? bytes.size() - 2 * count : Wire<u16>::load(entry - 2);
    if (start + record::kHeaderSize > end || end > bytes.size()) [[unlikely]] {
      throw_bad_slot(slot);
    }
    return {{vlf, number, slot}, {bytes.data() + start, end - start}};
  }

  // Calls visit(const Record&) for each record that was asked for.
  template <class Visit>
  void for_each_record(Visit&& visit) const {
    for (u16 slot = first_slot; slot < end_slot; ++slot) {
      visit(record(slot));
    }
  }

  // The same for the records of one operation, which is much quicker than looking at each.
  template <class Visit>
  void for_each_record_of(Operation operation, Visit&& visit) const {
    const ByteView block = bytes;
    for (size_t slot = first_slot, end = end_slot; slot < end; ++slot) {
      const size_t at = Wire<u16>::load(block.end() - 2 * slot) + record::kOperation.offset;
      // record() refuses one that lies outside the block.
      if (at >= block.size() || Operation{block.data()[at]} == operation) [[unlikely]] {
        visit(record(slot));
      }
    }
  }

 private:
  [[noreturn]] void throw_bad_slot(u16 slot) const;
};

// A picked record that names another page than the one before it.
struct PageVisit {
  PageId page;
  u16 slot = 0;
  bool formats = false;
  u32 record = 0;  // its place among the picked
};

// Consecutive blocks of one segment. It owns their bytes.
struct LogChunk {
  const LogSegment* segment = nullptr;
  std::vector<LogBlock> blocks;
  Buffer bytes;
  std::vector<Record> picked;     // by the reader's picker
  std::vector<PageVisit> visits;  // by a picker that cares

  // Calls visit(const Record&, const LogBlock&) for each record.
  template <class Visit>
  void for_each_record(Visit&& visit) const {
    for (const LogBlock& block : blocks) {
      block.for_each_record([&](const Record& record) { visit(record, block); });
    }
  }
};

// Reads the records in [from, end) of a log that outlives it. Chunks are verified in parallel.
class LogReader {
 public:
  // Fills a chunk's `picked`, on the thread that verified it and still has it in its cache.
  using Picker = void (*)(LogChunk&);

  LogReader(const Log& log, Lsn from, Lsn end, Workers& workers, Observer& observer,
            Picker picker = nullptr);
  ~LogReader();

  // The next chunk, or nothing at the end. The blocks before a damaged one are returned first;
  // the call after that throws InputError, naming the file and the block.
  std::optional<LogChunk> next();

  // The chunk that the next call of next() is about to take, if it has been read already.
  const LogChunk* peek();

 private:
  // The blocks that start in bytes [start, end) of a segment.
  struct Job {
    const LogSegment* segment;
    u64 start;
    u64 end;
    bool is_first;  // of its segment: it begins with the block that holds `start`
  };
  struct Result;

  std::optional<Job> next_job();
  Result read(const Job& job) const;
  void split(const Job& job, Result& result) const;

  const Log& log_;
  Lsn from_;
  Lsn end_;
  Observer& observer_;
  Picker picker_;
  size_t segment_ = 0;
  std::optional<u64> offset_;
  u64 expected_offset_ = 0;
  u64 done_bytes_ = 0;
  u64 total_bytes_ = 0;
  std::exception_ptr failure_;
  std::unique_ptr<Result> peeked_;
  std::unique_ptr<OrderedTasks<Result>> tasks_;
};

// Adds what another log has beyond this one's end. Throws InputError if there is a gap between.
void append_log(Log& log, const Log& more);

}  // namespace trnkit
