#include "engine/state_log.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "format/checksum.hpp"
#include "logparse/records/log_reader.hpp"

namespace trnkit {
namespace {

class SavedLogBytes : public ByteSource {
 public:
  SavedLogBytes(std::shared_ptr<StateDatabase> database, i64 segment)
      : database_(std::move(database)), segment_(segment) {}

  void read(u64 offset, MutableBytes out) const override {
    while (!out.empty()) {
      Buffer unit;
      const bool found = database_->run(
          "SELECT contents FROM log WHERE segment = ? AND unit = ?",
          {segment_, static_cast<i64>(offset / kTransferUnit)},
          [&](const StateDatabase::Row& row) { unit = expand_saved(*database_, row.bytes(0)); });
      if (!found) {
        throw InputError("{} no longer has the log that is needed", database_->path());
      }
      const size_t within = offset % kTransferUnit;
      const ByteView part = unit.view().sub(within, std::min(out.size(), kTransferUnit - within));
      put(out, 0, part);
      offset += part.size();
      out = out.subspan(part.size());
    }
  }

 private:
  std::shared_ptr<StateDatabase> database_;
  i64 segment_;
};

// `first` may lie inside the segment. If `at_record`, a record's block is known to start there.
void save_segment(StateDatabase& database, const LogSegment& segment, Lsn first, Lsn end,
                  bool at_record) {
  const u32 first_block = at_record && first.vlf == segment.vlf ? first.block : segment.first_block;
  const u64 start = std::min(u64{first_block - segment.first_block} * kSectorSize, segment.size);
  i64 id = 0;
  database.run("INSERT INTO segments VALUES (NULL, ?, ?, ?, ?, ?, ?) RETURNING id",
               {segment.vlf, first_block, segment.parity, static_cast<i64>(segment.size - start),
                lsn_bytes(first), lsn_bytes(end)},
               [&](const StateDatabase::Row& row) { id = row.integer(0); });
  Buffer plain;
  Buffer frame;
  for (u64 at = start; at < segment.size; at += kTransferUnit) {
    plain.clear();
    segment.bytes->read(at, plain.extend(std::min<u64>(kTransferUnit, segment.size - at)));
    database.run(
        "INSERT INTO log VALUES (?, ?, ?)",
        {id, static_cast<i64>((at - start) / kTransferUnit), compress_saved(plain.view(), frame)});
  }
}

// With their ids.
std::vector<std::pair<i64, LogSegment>> read_segments(
    const std::shared_ptr<StateDatabase>& database) {
  std::vector<std::pair<i64, LogSegment>> segments;
  database->run("SELECT * FROM segments ORDER BY id", {}, [&](const StateDatabase::Row& row) {
    segments.emplace_back(
        row.integer(0),
        LogSegment{.file = database->path(),
                   .bytes = std::make_shared<SavedLogBytes>(database, row.integer(0)),
                   .size = static_cast<u64>(row.integer(4)),
                   .vlf = static_cast<u32>(row.integer(1)),
                   .first_block = static_cast<u32>(row.integer(2)),
                   .parity = static_cast<u8>(row.integer(3)),
                   .first = row.bytes(5).get<Lsn>(0),
                   .end = row.bytes(6).get<Lsn>(0)});
  });
  return segments;
}

}  // namespace

std::vector<LogSegment> saved_segments(const std::shared_ptr<StateDatabase>& database) {
  std::vector<LogSegment> segments;
  for (auto& [id, segment] : read_segments(database)) {
    segments.push_back(std::move(segment));
  }
  return segments;
}

void save_log(const std::shared_ptr<StateDatabase>& database, const Log& log, Lsn first, Lsn end) {
  Lsn saved_until = first;
  for (const auto& [id, segment] : read_segments(database)) {
    saved_until = std::max(saved_until, segment.end);
    if (segment.end <= first) {
      database->run("DELETE FROM segments WHERE id = ?", {id});
      database->run("DELETE FROM log WHERE segment = ?", {id});
    }
  }
  for (const LogSegment& segment : log.segments) {
    const Lsn from = std::max(segment.first, saved_until);
    if (const Lsn until = std::min(segment.end, end); from < until) {
      save_segment(*database, segment, from, until, from == first && from > segment.first);
    }
  }
}

}  // namespace trnkit
