#include "engine/throughput.hpp"

#include <chrono>

#include "apply/encoders/encoder.hpp"
#include "logparse/records/log_reader.hpp"

namespace trnkit {
namespace {

u64 bytes_of_log(const Log& log) {
  u64 bytes = 0;
  for (const LogSegment& segment : log.segments) {
    bytes += segment.size;
  }
  return bytes;
}

void read_log_bytes(const Log& log, Workers& workers, StageTiming& timing) {
  constexpr u64 kStep = 4 * kTransferUnit;
  for (const LogSegment& segment : log.segments) {
    u64 offset = 0;
    const auto next = [&] {
      return offset < segment.size ? std::optional(std::exchange(offset, offset + kStep))
                                   : std::nullopt;
    };
    const auto read = [&](u64 start) {
      Buffer bytes;
      segment.bytes->read(start, bytes.extend(std::min(kStep, segment.size - start)));
      return bytes.size();
    };
    run_ordered(workers, next, read, [&](size_t size) { timing.bytes += size; });
  }
}

void count_log_records(const Log& log, const Services& services, StageTiming& timing) {
  LogReader reader(log, log.first, log.end, services.workers, services.observer);
  while (const std::optional<LogChunk> chunk = reader.next()) {
    chunk->for_each_record([&](const Record&, const LogBlock&) { ++timing.items; });
  }
  timing.bytes = bytes_of_log(log);
}

void decode_changes(const Chain& chain, const DecodeOptions& options, const Services& services,
                    bool as_json, StageTiming& timing) {
  ChangeStream stream(chain, {}, options, services);
  const auto next = [&] {
    std::optional<ChangeBatch> batch = stream.next();
    timing.items += batch ? batch->changes.size() : 0;
    return batch;
  };
  if (as_json) {
    encode_all(*make_event_encoder("json", {}), services.workers, next, [](ByteView) {});
  }
  while (!as_json && next()) {
  }
  Log decoded = chain.log;
  std::erase_if(decoded.segments, [&](const LogSegment& segment) {
    return segment.end <= chain.base->facts().first;
  });
  timing.bytes = bytes_of_log(decoded);
}

void load_base(const Chain& chain, const DecodeOptions& options, const Services& services,
               StageTiming& timing) {
  Snapshot snapshot(chain, chain.base->facts().end, options, services);
  for (const Table* table : snapshot.tables()) {
    const std::unique_ptr<TableScan> scan = snapshot.scan(*table);
    const std::unique_ptr<Encoder> encoder = make_row_encoder("json", *table, {});
    size_t part = 0;
    const auto next = [&] { return part < scan->parts() ? std::optional(part++) : std::nullopt; };
    const auto encode = [&](size_t number) {
      const ChangeBatch rows = scan->read(number);
      return std::pair(rows.changes.size(), encoder->encode(rows).size());
    };
    run_ordered(services.workers, next, encode, [&](std::pair<size_t, size_t> done) {
      timing.items += done.first;
      timing.bytes += done.second;
    });
  }
}

}  // namespace

void measure_stages(Source& source, const DecodeOptions& options,
                    const std::function<void(const StageTiming&)>& report) {
  const auto time = [&](StageTiming timing, const std::function<void(StageTiming&)>& run) {
    const auto start = std::chrono::steady_clock::now();
    run(timing);
    timing.seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    report(timing);
  };
  const Services services = source.services();
  const Log log = source.inventory().all_log();
  time({.stage = "read", .description = "read and decompress the log"},
       [&](StageTiming& timing) { read_log_bytes(log, services.workers, timing); });
  time({.stage = "records", .description = "and verify and split it", .unit = "records"},
       [&](StageTiming& timing) { count_log_records(log, services, timing); });
  Chain chain;
  try {
    chain = source.inventory().chain_for_changes({}, {}, options.partial);
  } catch (const InputError& error) {
    return services.observer.warn(fmt::format("rows are not measured: {}", error.what()));
  }
  time({.stage = "changes", .description = "and redo it into row changes", .unit = "changes"},
       [&](StageTiming& timing) { decode_changes(chain, options, services, false, timing); });
  time({.stage = "json", .description = "and write them as JSON", .unit = "changes"},
       [&](StageTiming& timing) { decode_changes(chain, options, services, true, timing); });
  time({.stage = "load", .description = "write the base's rows as JSON", .unit = "rows"},
       [&](StageTiming& timing) { load_base(chain, options, services, timing); });
}

}  // namespace trnkit
