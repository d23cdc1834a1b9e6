// Each stage of a run on its own, on one thread. Run it from the repository's root.
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include <benchmark/benchmark.h>
#include <wimlib.h>

#include "apply/encoders/encoder.hpp"
#include "backupreader/wrapper_layout.hpp"
#include "backupreader/xpress.hpp"
#include "base/shared_files.hpp"
#include "engine/source.hpp"
#include "logparse/records/log_reader.hpp"
#include "testdata/workloads.hpp"

namespace trnkit {
namespace {

// A generated workload, which is made when it is first needed.
const std::string& folder_of(const std::string& workload,
                             testdata::BackupCodec codec = testdata::BackupCodec::none) {
  static std::map<std::pair<std::string, testdata::BackupCodec>, testdata::TempFolder> folders;
  const auto [entry, is_new] = folders.try_emplace({workload, codec});
  if (is_new) {
    const u64 size = workload == "lob" || workload == "wide" ? 4000 : 100'000;
    testdata::generate(entry->second.path(), {.name = workload,
                                              .changes = size,
                                              .rows = workload == "inserts" ? 0 : size,
                                              .server = {.codec = codec, .write_expected = false}});
  }
  return entry->second.path();
}

struct XpressChunk {
  std::string payload;
  size_t output_size;
};

// Every compressed chunk whose checksum holds, wherever it starts.
void collect_chunks(const std::string& path, std::vector<XpressChunk>& chunks) {
  using namespace wrapper::chunk;
  const std::string file = (std::ostringstream() << std::ifstream(path).rdbuf()).str();
  for (size_t at = 0; file.starts_with(wrapper::kSignature) && at + kHeaderSize < file.size();
       ++at) {
    const ByteView rest = ByteView(file).from(at);
    const size_t size = rest[kPayloadSize];
    if (rest[kKind] == kCompressedKind && size > 256 && kHeaderSize + size <= rest.size() &&
        wrapper::checksum(rest.sub(kHeaderSize, size)) == rest[checksum_field(kHeaderSize)]) {
      chunks.push_back({file.substr(at + kHeaderSize, size), rest[kOutputSectors] * kSectorSize});
      at += kHeaderSize + size - 1;
    }
  }
}

// Of real backups if they are at hand.
std::vector<XpressChunk> xpress_chunks(benchmark::State& state) {
  std::vector<std::string> folders;
  for (const char* name : {"compressed-2019", "compressed-stripes", "adventureworks-2025"}) {
    if (const auto folder = corpus_case(name)) {
      folders.push_back(*folder);
    }
  }
  state.SetLabel(folders.empty() ? "generated chunks" : "real chunks");
  if (folders.empty()) {
    folders.push_back(folder_of("orders", testdata::BackupCodec::xpress));
  }
  std::vector<XpressChunk> chunks;
  for (const std::string& folder : folders) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
      collect_chunks(entry.path(), chunks);
    }
  }
  return chunks;
}

void xpress(benchmark::State& state, bool with_wimlib) {
  wimlib_decompressor* made = nullptr;
  wimlib_create_decompressor(WIMLIB_COMPRESSION_TYPE_XPRESS, kTransferUnit, &made);
  const std::shared_ptr<wimlib_decompressor> wimlib(made, wimlib_free_decompressor);
  std::vector<u8> out;
  const auto decode = [&](const XpressChunk& chunk, bool by_wimlib) -> const std::vector<u8>& {
    out.resize(chunk.output_size);
    if (!by_wimlib) {
      decode_xpress(chunk.payload, out);
    } else if (wimlib_decompress(chunk.payload.data(), chunk.payload.size(), out.data(), out.size(),
                                 made) != 0) {
      throw Error("wimlib cannot decode a chunk");
    }
    return out;
  };
  const std::vector<XpressChunk> chunks = xpress_chunks(state);
  i64 bytes = 0;
  for (const XpressChunk& chunk : chunks) {
    const std::string ours(ByteView(decode(chunk, false)).chars());
    if (ByteView(ours) != decode(chunk, true)) {
      throw Error("the two XPRESS decoders disagree");
    }
    bytes += static_cast<i64>(chunk.output_size);
  }
  for ([[maybe_unused]] auto round : state) {
    for (const XpressChunk& chunk : chunks) {
      benchmark::DoNotOptimize(decode(chunk, with_wimlib).data());
    }
  }
  state.SetBytesProcessed(state.iterations() * bytes);
}
BENCHMARK_CAPTURE(xpress, trnkit, false);
BENCHMARK_CAPTURE(xpress, wimlib, true);

void checksum(benchmark::State& state) {
  const std::vector<u8> unit(kTransferUnit, 1);
  for ([[maybe_unused]] auto round : state) {
    benchmark::DoNotOptimize(sector_checksum(unit));
  }
  state.SetBytesProcessed(state.iterations() * static_cast<i64>(unit.size()));
}
BENCHMARK(checksum);

// Times count(Source&), which returns how many items it went through.
template <class Count>
void on_source(benchmark::State& state, const std::string& workload, Count&& count) {
  Observer observer;
  Source source({.paths = {folder_of(workload)}, .threads = 1}, observer);
  size_t items = 0;
  for ([[maybe_unused]] auto round : state) {
    items += count(source);
  }
  state.SetItemsProcessed(static_cast<i64>(items));
}

void records(benchmark::State& state) {
  on_source(state, "orders", [](Source& source) {
    const Log& log = source.log_pieces().at(0);
    LogReader reader(log, log.first, log.end, source.services().workers,
                     source.services().observer);
    size_t count = 0;
    while (const std::optional<LogChunk> chunk = reader.next()) {
      chunk->for_each_record([&](const Record& record, const LogBlock&) {
        benchmark::DoNotOptimize(record.operation());
        ++count;
      });
    }
    return count;
  });
}
BENCHMARK(records);

// From the files to batches of committed row images.
void redo(benchmark::State& state, const char* workload) {
  on_source(state, workload, [](Source& source) {
    ChangeStream stream = source.changes({}, {});
    size_t count = 0;
    while (const std::optional<ChangeBatch> batch = stream.next()) {
      count += batch->changes.size();
    }
    return count;
  });
}
BENCHMARK_CAPTURE(redo, orders, "orders");
BENCHMARK_CAPTURE(redo, inserts, "inserts");
BENCHMARK_CAPTURE(redo, commits, "commits");
BENCHMARK_CAPTURE(redo, heap, "heap");
BENCHMARK_CAPTURE(redo, compressed, "compressed");
BENCHMARK_CAPTURE(redo, lob, "lob");

void snapshot(benchmark::State& state) {
  on_source(state, "orders", [](Source& source) {
    Snapshot tables = source.snapshot(std::nullopt, {});
    const auto scan = tables.scan(*tables.tables().at(0));
    size_t count = 0;
    for (size_t part = 0; part < scan->parts(); ++part) {
      count += scan->read(part).changes.size();
    }
    return count;
  });
}
BENCHMARK(snapshot);

// Times use(const ChangeBatch&) on batches that are already in memory.
template <class Use>
void on_batches(benchmark::State& state, const std::string& workload, Use&& use) {
  Observer observer;
  Source source({.paths = {folder_of(workload)}, .threads = 1}, observer);
  ChangeStream stream = source.changes({}, {});
  std::vector<ChangeBatch> batches;
  size_t changes = 0;
  while (std::optional<ChangeBatch> batch = stream.next()) {
    changes += batches.emplace_back(std::move(*batch)).changes.size();
  }
  for ([[maybe_unused]] auto round : state) {
    std::ranges::for_each(batches, use);
  }
  state.SetItemsProcessed(state.iterations() * static_cast<i64>(changes));
}

void cells(benchmark::State& state, const char* workload) {
  RowDecoder decoder;
  on_batches(state, workload, [&](const ChangeBatch& batch) {
    for (const Change& change : batch.changes) {
      benchmark::DoNotOptimize(
          decoder.decode(*change.layout, change.op == Op::remove ? change.before : change.after));
    }
  });
}
BENCHMARK_CAPTURE(cells, orders, "orders");
BENCHMARK_CAPTURE(cells, compressed, "compressed");
BENCHMARK_CAPTURE(cells, wide, "wide");

void encode(benchmark::State& state, const char* format, const char* workload) {
  const auto encoder = make_event_encoder(format, {});
  on_batches(state, workload,
             [&](const ChangeBatch& batch) { benchmark::DoNotOptimize(encoder->encode(batch)); });
}
BENCHMARK_CAPTURE(encode, json, "json", "orders");
BENCHMARK_CAPTURE(encode, json_wide, "json", "wide");
BENCHMARK_CAPTURE(encode, json_lob, "json", "lob");
BENCHMARK_CAPTURE(encode, debezium, "debezium", "orders");
BENCHMARK_CAPTURE(encode, dms, "dms", "orders");

}  // namespace
}  // namespace trnkit
