// Changes rows, page headers and log records of a sample database behind their checksums, and then
// decodes its changes and tables. This reaches blocks, records, redo, the catalog, rows and large
// values. The first byte chooses the sample, and whether changes or tables are read.
#include <array>
#include <map>

#include "apply/encoders/encoder.hpp"
#include "backupreader/input_file.hpp"
#include "engine/source.hpp"
#include "fuzz/harness.hpp"
#include "logparse/records/log_reader.hpp"
#include "testdata/workloads.hpp"

using namespace trnkit;

namespace {

struct MemoryBase : Base {
  bool read(PageId id, PageBytes& out) const override {
    const auto found = pages.find(id);
    if (found != pages.end()) {
      out = found->second;
    }
    return found != pages.end();
  }
  const Facts& facts() const override { return known; }

  Facts known;
  std::map<PageId, PageBytes> pages;
};

struct MemoryLog : ByteSource {
  void read(u64 offset, MutableBytes out) const override {
    put(out, 0, ByteView(bytes).sub(offset, out.size()));
  }

  std::string bytes;
};

struct Site {
  MutableBytes whole;  // the page or block
  size_t offset;
  size_t size;
  u8 parity;  // 0 for a page
};

class Sample {
 public:
  Sample(const char* workload, u64 rows, u64 changes, const testdata::ServerOptions& server) {
    const testdata::TempFolder folder;
    testdata::generate(
        folder.path(),
        {.name = workload, .changes = changes, .rows = rows, .log_backups = 1, .server = server});
    chain = Inventory({{folder.path()}}, silent).chain_for_changes({}, {}, false);
    load_pages();
    for (LogSegment& segment : chain.log.segments) {
      load_log(segment);
    }
  }

  Observer silent;
  Chain chain;
  std::vector<Site> sites;

 private:
  static constexpr size_t kRowStart = 96;

  void load_pages() {
    const auto base = std::make_shared<MemoryBase>();
    base->known = chain.base->facts();
    PageBytes read;
    for (PageId id{1, 0}; id.page < base->known.file_pages[1]; ++id.page) {
      if (!chain.base->read(id, read)) {
        continue;
      }
      const MutableBytes bytes = base->pages[id] = read;
      sites.push_back({bytes, 0, page::kChecksum.offset});
      sites.push_back({bytes, kPageSize - 8, 8});
      for (size_t slot = 0; slot < ByteView(bytes)[page::kSlotCount]; ++slot) {
        const size_t row = ByteView(bytes)[page::slot_entry(slot)];
        sites.push_back({bytes, row, std::min(kRowStart, kPageSize - row)});
      }
    }
    chain.base = base;
  }

  void load_log(LogSegment& segment) {
    const auto log = std::make_shared<MemoryLog>();
    log->bytes.resize(segment.size);
    segment.bytes->read(0, writable(log->bytes));
    segment.bytes = log;
    for (MutableBytes rest = writable(log->bytes); !rest.empty();) {
      const MutableBytes block = rest.first(ByteView(rest)[log_block::kSize]);
      rest = rest.subspan(block.size());
      log_block::remove_stamps(block);
      const ByteView used = ByteView(block).first(ByteView(block)[log_block::kUsedLength]);
      const auto end_slot = static_cast<u16>(ByteView(block)[log_block::kRecordCount] + 1);
      sites.push_back({block, 1, log_block::kFlags.offset - 1, segment.parity});
      LogBlock{used, 0, 0, 1, end_slot}.for_each_record([&](const Record& record) {
        sites.push_back({block, static_cast<size_t>(record.bytes.data() - block.data()),
                         std::min<size_t>(record.bytes.size(), 256), segment.parity});
      });
      log_block::seal(block, segment.parity);
    }
  }
};

void decode(Sample& sample, bool as_snapshot) {
  static Workers workers(1);
  const Services services{workers, sample.silent, {}};
  const DecodeOptions options{.assume_no_aborted_rows = true};
  if (!as_snapshot) {
    const auto encoder = make_event_encoder("json", {});
    ChangeStream stream(sample.chain, {}, options, services);
    while (const std::optional<ChangeBatch> batch = stream.next()) {
      encoder->encode(*batch);
    }
    return;
  }
  Snapshot snapshot(sample.chain, sample.chain.log.end, options, services);
  for (const Table* table : snapshot.tables()) {
    fuzz::attempt([&] {
      const auto encoder = make_row_encoder("json", *table, {});
      const auto scan = snapshot.scan(*table);
      for (size_t part = 0; part < scan->parts(); ++part) {
        encoder->encode(scan->read(part));
      }
    });
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const u8* data, size_t size) {
  static std::array samples{Sample("random", 16, 120, {.seed = 1}),
                            Sample("random", 16, 120, {.seed = 2, .accelerated_recovery = true}),
                            Sample("compressed", 200, 100, {}), Sample("lob", 6, 20, {}),
                            Sample("heap", 100, 100, {.row_versioning = true})};
  if (size == 0) {
    return 0;
  }
  Sample& sample = samples[data[0] / 2 % samples.size()];
  std::vector<std::pair<MutableBytes, std::string>> originals;
  for (const fuzz::Patch& patch : fuzz::read_patches(ByteView(data, size).from(1))) {
    const Site& site = sample.sites[patch.site % sample.sites.size()];
    originals.emplace_back(site.whole, ByteView(site.whole).chars());
    if (site.parity != 0) {
      log_block::remove_stamps(site.whole);
    }
    patch.apply(site.whole.subspan(site.offset, site.size));
    if (site.parity != 0) {
      log_block::seal(site.whole, site.parity);
    }
  }
  fuzz::attempt([&] { decode(sample, data[0] % 2 == 0); });
  for (; !originals.empty(); originals.pop_back()) {
    put(originals.back().first, 0, originals.back().second);
  }
  return 0;
}
