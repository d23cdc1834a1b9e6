#include "engine/intact_log.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "logparse/records/log_reader.hpp"

namespace trnkit {
namespace {

class LaterBytes : public ByteSource {
 public:
  LaterBytes(std::shared_ptr<const ByteSource> all, u64 skipped)
      : all_(std::move(all)), skipped_(skipped) {}
  void read(u64 offset, MutableBytes out) const override { all_->read(skipped_ + offset, out); }

 private:
  std::shared_ptr<const ByteSource> all_;
  u64 skipped_;
};

class SegmentSorter {
 public:
  SegmentSorter(const LogSegment& segment, std::vector<LogSegment>& intact,
                std::vector<LostRange>& damaged)
      : segment_(segment), intact_(intact), damaged_(damaged) {}

  void run() {
    u64 start = 0;
    for (u64 at = 0; at < segment_.size;) {
      const Finding found = examine(at);
      const u64 next = std::min(at + found.size, segment_.size);
      if (!found.fault.empty()) {
        add_intact(start, at);
        add_damaged(at, next, found.fault);
        start = next;
      }
      at = next;
    }
    add_intact(start, segment_.size);
  }

 private:
  struct Finding {
    u64 size;  // of the block, or of what to skip before looking for the next
    std::string fault;
  };

  u32 block_at(u64 offset) const { return segment_.first_block + offset / kSectorSize; }

  Lsn lsn_at(u64 offset) const {
    const Lsn lsn{segment_.vlf, block_at(offset), 1};
    return offset == 0               ? segment_.first
           : offset == segment_.size ? segment_.end
                                     : std::clamp(lsn, segment_.first, segment_.end);
  }

  Finding examine(u64 at) {
    bytes_.clear();
    try {
      segment_.bytes->read(at, bytes_.extend(kSectorSize));
    } catch (const InputError& error) {
      return {round_up(at + 1, kTransferUnit) - at, error.what()};
    }
    try {
      const u64 size = std::min<u64>(bytes_.view()[log_block::kSize], segment_.size - at);
      if (log_block::starts_block(bytes_.view()[0], segment_.parity) && size > kSectorSize) {
        segment_.bytes->read(at + kSectorSize, bytes_.extend(size - kSectorSize));
      }
    } catch (const InputError& error) {
      return {kSectorSize, error.what()};
    }
    const char* fault =
        log_block::find_fault(bytes_.view(), segment_.vlf, block_at(at), segment_.parity);
    if (fault == nullptr && (bytes_.view()[log_block::kFlags] & log_block::kEncrypted) != 0) {
      fault = "it is encrypted by TDE";
    }
    if (fault == nullptr && !has_sound_slots()) {
      fault = "its records do not fit";
    }
    if (fault == nullptr) {
      return {bytes_.size(), {}};
    }
    return {kSectorSize, fmt::format("{}: a log block is damaged: {}", segment_.file, fault)};
  }

  bool has_sound_slots() {
    log_block::remove_stamps(bytes_.bytes());
    const size_t count = bytes_.view()[log_block::kRecordCount];
    const size_t used = bytes_.view()[log_block::kUsedLength];
    if (count == 0 || used > bytes_.size() || used < (count + 1) * record::kHeaderSize) {
      return count == 0;
    }
    try {
      LogBlock{bytes_.view().first(used), 0, 0, 1, static_cast<u16>(count + 1)}.for_each_record(
          [](const Record&) {});
    } catch (const InputError&) {
      return false;
    }
    return true;
  }

  void add_intact(u64 start, u64 end) {
    if (lsn_at(start) < lsn_at(end)) {
      LogSegment& part = intact_.emplace_back(segment_);
      part.bytes = std::make_shared<LaterBytes>(segment_.bytes, start);
      part.size = end - start;
      part.first_block = block_at(start);
      part.first = lsn_at(start);
      part.end = lsn_at(end);
    }
  }

  void add_damaged(u64 start, u64 end, const std::string& why) {
    if (!damaged_.empty() && damaged_.back().to == lsn_at(start)) {
      damaged_.back().to = lsn_at(end);
    } else {
      damaged_.push_back({lsn_at(start), lsn_at(end), why});
    }
  }

  const LogSegment& segment_;
  std::vector<LogSegment>& intact_;
  std::vector<LostRange>& damaged_;
  Buffer bytes_;
};

}  // namespace

Log intact_part(const std::vector<LogSegment>& segments, std::vector<LostRange>& damaged,
                Observer& observer) {
  std::vector<LogSegment> intact;
  for (size_t done = 0; const LogSegment& segment : segments) {
    observer.progress("looking for damage", done++, segments.size());
    SegmentSorter(segment, intact, damaged).run();
  }
  std::ranges::stable_sort(intact, {}, &LogSegment::first);
  Log log{.first = intact.empty() ? Lsn{} : intact.front().first};
  for (LogSegment& segment : intact) {
    if (segment.end > log.end) {
      segment.first = std::max(segment.first, log.end);
      log.end = segment.end;
      log.segments.push_back(std::move(segment));
    }
  }
  return log;
}

}  // namespace trnkit
