#include "logparse/records/log_reader.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace trnkit {
namespace {

// A job's bytes stay in a core's own cache while they are checked and split.
constexpr u64 kJobBytes = 4 * kTransferUnit;

struct ByteRange {
  u64 start = 0;
  u64 end = 0;
};

u64 offset_of_block(const LogSegment& segment, u64 block) {
  const u64 sectors = std::max<u64>(block, segment.first_block) - segment.first_block;
  return std::min(sectors * kSectorSize, segment.size);
}

// Where the blocks that hold a segment's records in [from, end) start.
ByteRange wanted_bytes(const LogSegment& segment, Lsn from, Lsn end) {
  from = std::max(from, segment.first);
  end = std::min(end, segment.end);
  if (from >= end || from.vlf > segment.vlf || end.vlf < segment.vlf) {
    return {};
  }
  const u64 end_block = u64{end.block} + (end.slot > 1 ? 1 : 0);
  return {from.vlf < segment.vlf ? 0 : offset_of_block(segment, from.block),
          end.vlf > segment.vlf ? segment.size : offset_of_block(segment, end_block)};
}

// The start of the block that holds `offset`; `offset` itself if none can be told.
u64 start_of_block_at(const LogSegment& segment, u64 offset) {
  if (offset == 0) {
    return 0;
  }
  const u64 earliest = offset - std::min<u64>(offset, log_block::kMostSize - kSectorSize);
  Buffer sectors;
  segment.bytes->read(earliest, sectors.extend(offset - earliest + kSectorSize));
  for (u64 at = offset + kSectorSize; at != earliest;) {
    at -= kSectorSize;
    const ByteView sector = sectors.view().from(at - earliest);
    if (log_block::starts_block(sector[0], segment.parity)) {
      return at + sector[log_block::kSize] > offset ? at : offset;
    }
  }
  return offset;
}

InputError damaged_block(const LogSegment& segment, u64 offset, const char* fault) {
  return InputError(
      "{}: the log block at {:08x}:{:08x} is damaged: {}; use another copy of the file",
      segment.file, segment.vlf, segment.first_block + offset / kSectorSize, fault);
}

// The first slot of a block that is not before `lsn`, from 1 to one past the last.
u16 slot_not_before(const LogBlock& block, u16 count, Lsn lsn) {
  if (lsn <= Lsn{block.vlf, block.number, 1}) {
    return 1;
  }
  return lsn > Lsn{block.vlf, block.number, count} ? count + 1 : lsn.slot;
}

}  // namespace

struct LogReader::Result {
  Job job;
  LogChunk chunk;
  std::optional<u64> first_offset;
  u64 end_offset = 0;
  std::exception_ptr failure;
};

void LogBlock::throw_bad_slot(u16 slot) const {
  throw InputError("the log record at {} is damaged: it lies outside its block",
                   Lsn{vlf, number, slot});
}

LogReader::LogReader(const Log& log, Lsn from, Lsn end, Workers& workers, Observer& observer,
                     Picker picker)
    : log_(log),
      from_(from),
      end_(end),
      observer_(observer),
      picker_(picker),
      tasks_(std::make_unique<OrderedTasks<Result>>(workers)) {
  for (const LogSegment& segment : log.segments) {
    const ByteRange range = wanted_bytes(segment, from, end);
    total_bytes_ += std::max(range.end, range.start) - range.start;
  }
}

LogReader::~LogReader() = default;

std::optional<LogReader::Job> LogReader::next_job() {
  for (; segment_ < log_.segments.size(); ++segment_, offset_.reset()) {
    const LogSegment& segment = log_.segments[segment_];
    const ByteRange range = wanted_bytes(segment, from_, end_);
    const u64 start = offset_.value_or(range.start);
    if (start < range.end) {
      const Job job{&segment, start, std::min(round_up(start + 1, kJobBytes), range.end), !offset_};
      offset_ = job.end;
      return job;
    }
  }
  return std::nullopt;
}

LogReader::Result LogReader::read(const Job& job) const {
  Result result{job};
  result.chunk.segment = job.segment;
  try {
    if (job.is_first) {
      result.job.start = start_of_block_at(*job.segment, job.start);
    }
    split(result.job, result);
  } catch (const Error&) {
    result.failure = std::current_exception();
    // One damaged chunk of a compressed backup must not take the units before it along.
    const u64 earlier_end = (job.end - 1) / kTransferUnit * kTransferUnit;
    if (result.chunk.blocks.empty() && earlier_end > job.start) {
      Result before = read({job.segment, job.start, earlier_end, job.is_first});
      before.failure = before.failure ? before.failure : result.failure;
      return before;
    }
  }
  try {
    if (picker_ != nullptr) {
      picker_(result.chunk);
    }
  } catch (InputError& error) {
    error.add_context(job.segment->file);
    result.failure = std::current_exception();
  }
  return result;
}

void LogReader::split(const Job& job, Result& result) const {
  const LogSegment& segment = *job.segment;
  const Lsn from = std::max(from_, segment.first);
  const Lsn end = std::min(end_, segment.end);
  Buffer& bytes = result.chunk.bytes;
  bytes = Buffer(job.end - job.start + log_block::kMostSize);
  segment.bytes->read(job.start, bytes.extend(job.end - job.start));

  u64 offset = job.start;
  while (!job.is_first && offset < job.end &&
         !log_block::starts_block(bytes.view()[offset - job.start], segment.parity)) {
    offset += kSectorSize;
  }
  if (offset < job.end) {
    result.first_offset = offset;
  }
  result.chunk.blocks.reserve(bytes.size() / (2 * kSectorSize));
  while (offset < job.end) {
    const size_t at = offset - job.start;
    const size_t size =
        std::min<size_t>(bytes.view().from(at)[log_block::kSize], log_block::kMostSize);
    if (const u64 block_end = std::min(offset + size, segment.size); block_end > job.end) {
      segment.bytes->read(job.end, bytes.extend(block_end - job.end));
    }
    LogBlock block{bytes.view().from(at), segment.vlf,
                   static_cast<u32>(segment.first_block + offset / kSectorSize)};
    if (const char* fault =
            log_block::find_fault(block.bytes, block.vlf, block.number, segment.parity)) {
      throw damaged_block(segment, offset, fault);
    }
    if ((block.bytes[log_block::kFlags] & log_block::kEncrypted) != 0) {
      throw InputError("{}: the log is encrypted by TDE from {} on, which is not supported",
                       segment.file, Lsn{block.vlf, block.number, 1});
    }
    log_block::remove_stamps(bytes.bytes().subspan(at, size));
    if (const u16 count = block.bytes[log_block::kRecordCount]; count != 0) {
      const size_t used = block.bytes[log_block::kUsedLength];
      if (used > size || used < (count + size_t{1}) * record::kHeaderSize) {
        throw damaged_block(segment, offset, "its records do not fit");
      }
      block.bytes = block.bytes.first(used);
      block.first_slot = slot_not_before(block, count, from);
      block.end_slot = slot_not_before(block, count, end);
      result.chunk.blocks.push_back(block);
    }
    offset += size;
    result.end_offset = offset;
  }
}

const LogChunk* LogReader::peek() {
  if (!peeked_ && !failure_ && tasks_->has_result()) {
    peeked_ = std::make_unique<Result>(tasks_->pop());
  }
  return peeked_ ? &peeked_->chunk : nullptr;
}

std::optional<LogChunk> LogReader::next() {
  if (failure_) {
    std::rethrow_exception(failure_);
  }
  while (!tasks_->full()) {
    const std::optional<Job> job = next_job();
    if (!job) {
      break;
    }
    tasks_->push([this, job] { return read(*job); });
  }
  if (!peeked_ && tasks_->empty()) {
    return std::nullopt;
  }
  Result result = peeked_ ? std::move(*std::exchange(peeked_, nullptr)) : tasks_->pop();
  const Job& job = result.job;

  // Each job finds its first block by itself, so see that it is the one after the last job's.
  const bool could_read = result.first_offset || !result.failure;
  if (!job.is_first && could_read &&
      result.first_offset.value_or(job.end) != std::min(expected_offset_, job.end)) {
    throw damaged_block(*job.segment, expected_offset_, "no block starts there");
  }
  if (result.first_offset) {
    expected_offset_ = result.end_offset;
  }
  failure_ = result.failure;
  done_bytes_ += job.end - job.start;
  observer_.progress("reading the log", done_bytes_, total_bytes_);
  return std::move(result.chunk);
}

void append_log(Log& log, const Log& more) {
  if (more.end <= log.end) {
    return;
  }
  if (more.first > log.end) {
    throw InputError("the log from {} to {} is missing", log.end, more.first);
  }
  for (LogSegment segment : more.segments) {
    if (segment.end > log.end) {
      segment.first = std::max(segment.first, log.end);
      log.segments.push_back(std::move(segment));
    }
  }
  log.end = more.end;
}

}  // namespace trnkit
