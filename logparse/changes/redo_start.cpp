#include "logparse/changes/redo_start.hpp"

#include <algorithm>

#include <absl/container/flat_hash_map.h>

#include "logparse/records/log_reader.hpp"

namespace trnkit {
namespace {

bool ends_transaction(const Record& record) {
  return record.operation() == Operation::commit_xact ||
         record.operation() == Operation::abort_xact;
}

Lsn oldest_open_at(const Log& log, Lsn point, Services& services) {
  absl::flat_hash_map<TransactionId, Lsn> open;
  LogReader reader(log, log.first, point, services.workers, services.observer);
  while (const std::optional<LogChunk> chunk = reader.next()) {
    chunk->for_each_record([&](const Record& record, const LogBlock&) {
      if (record.operation() == Operation::begin_xact) {
        open[record.transaction()] = record.lsn;
      } else if (ends_transaction(record)) {
        open.erase(record.transaction());
      }
    });
  }
  for (const auto& [id, begin] : open) {
    point = std::min(point, begin);
  }
  return point;
}

// The checkpoint's own records say how far back recovery goes, and if anything was open.
Lsn start_for_checkpoint(const Log& log, Lsn checkpoint, Services& services) {
  Lsn start = checkpoint;
  bool has_open = false;
  bool ended = false;
  LogReader reader(log, checkpoint, log.end, services.workers, services.observer);
  for (std::optional<LogChunk> chunk; !ended && (chunk = reader.next());) {
    chunk->for_each_record([&](const Record& record, const LogBlock&) {
      if (ended) {
        return;
      }
      if (record.operation() == Operation::end_ckpt) {
        const Lsn recovery = record[record::checkpoint::kRecoveryStart];
        start = recovery.is_null() ? start : std::min(start, recovery);
        ended = true;
      } else if (record.operation() == Operation::xact_ckpt) {
        Elements elements = record.elements();
        has_open = has_open || (elements.count() != 0 && !elements.next().empty());
      } else if (ends_transaction(record)) {
        has_open = true;
      }
    });
  }
  return has_open || !ended ? std::min(start, oldest_open_at(log, checkpoint, services)) : start;
}

}  // namespace

Lsn find_redo_start(const Chain& chain, Lsn point, Services& services) {
  const Base::Facts& base = chain.base->facts();
  if (chain.log.segments.empty()) {
    return base.end;
  }
  Lsn start = base.first;
  if (base.is_data_file && base.end < chain.log.end) {
    start = start_for_checkpoint(chain.log, base.end, services);
  }
  if (point < base.end) {
    start = std::min(start, oldest_open_at(chain.log, point, services));
  }
  return std::max(start, chain.log.first);
}

}  // namespace trnkit
