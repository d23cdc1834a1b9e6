// Changes the headers of sample backups and database files, mends their checksums, and plans and
// reads what they then describe. The first byte chooses the sample.
#include <filesystem>

#include "backupreader/planner.hpp"
#include "format/checksum.hpp"
#include "fuzz/harness.hpp"
#include "testdata/workloads.hpp"

using namespace trnkit;

namespace {

class MemoryFile : public InputFile {
 public:
  explicit MemoryFile(const InputFile& file)
      : InputFile(file.path(), file.size()), bytes(file.read_some(0, file.size())) {}

  void read(u64 offset, MutableBytes out) const override {
    put(out, 0, ByteView(bytes).sub(offset, out.size()));
  }

  std::string bytes;
};

struct Site {
  MutableBytes bytes;
  size_t summed_size;  // of the MTF header that it starts with, or 0
};

struct Sample {
  std::vector<std::shared_ptr<MemoryFile>> files;
  std::vector<Site> sites;
};

// MTF headers, VLF headers, and the sectors of the first pages.
void find_sites(MutableBytes file, std::vector<Site>& sites) {
  const ByteView view(file);
  for (size_t at = 0; at + 2 * kSectorSize <= file.size(); at += 2) {
    const std::string_view tag = view.chars().substr(at, 4);
    const bool is_tag = std::ranges::all_of(tag, [](char c) { return c >= 'A' && c <= 'Z'; });
    const auto sums = [&](size_t size) { return mtf::header_sum(view.sub(at, size)) == 0; };
    if (is_tag && sums(mtf::stream::kHeaderSize)) {
      const bool has_records = tag == "MQCI";
      sites.push_back(
          {file.subspan(at, has_records ? kSectorSize * 2 : 56), mtf::stream::kHeaderSize});
    } else if (is_tag && sums(mtf::block::kHeaderSize)) {
      sites.push_back({file.subspan(at, 128), mtf::block::kHeaderSize});
    } else if (at % kSectorSize == 0 && view[at] != 0 &&
               (at < 10 * kPageSize || view[at] == 0xab)) {
      sites.push_back({file.subspan(at, kSectorSize), 0});
    }
  }
}

Sample make_sample(unsigned stripes, testdata::BackupCodec codec, bool data_files) {
  const testdata::TempFolder folder;
  testdata::WorkloadOptions options{.name = "orders", .changes = 600, .rows = 50, .log_backups = 2};
  options.later_bases = !data_files;
  options.data_files = data_files;
  options.server = {.stripes = stripes, .codec = codec, .vlf_size = 256 << 10};
  options.server.write_expected = false;
  testdata::generate(folder.path(), options);
  Sample sample;
  for (const auto& path :
       std::set<std::filesystem::path>(std::filesystem::directory_iterator(folder.path()), {})) {
    sample.files.push_back(std::make_shared<MemoryFile>(*open_input_file(path)));
    find_sites(writable(sample.files.back()->bytes), sample.sites);
  }
  return sample;
}

void read_some_of(const Chain& chain) {
  PageBytes page;
  for (const u32 number : {9, 1, 2, 40, 100, 9000}) {
    fuzz::attempt([&] { chain.base->read({1, number}, page); });
  }
  for (const LogSegment& segment : chain.log.segments) {
    const u64 length = std::min<u64>(segment.size, page.size());
    segment.bytes->read(segment.size - length, MutableBytes(page).first(length));
  }
}

void read_sample(const Sample& sample) {
  Findings findings;
  std::vector<StripePtr> stripes;
  for (const auto& file : sample.files) {
    if (starts_backup(file->bytes)) {
      const BackupFile found = read_backup_file(file);
      stripes.append_range(found.stripes);
    } else if (starts_database_file(file->bytes)) {
      fuzz::attempt([&] { findings.database_files.push_back(read_database_file(file)); });
    }
  }
  findings.sets = assemble_sets(stripes);
  const Lineage lineage(findings);
  Observer silent;
  Warnings warnings(silent);
  for (const Line& line : lineage.lines("", "")) {
    const Timeline timeline(line);
    const Planner planner(timeline, lineage.unreadable(), false, warnings);
    fuzz::attempt([&] { read_some_of(planner.for_changes({}, Lsn::max(), false)); });
    fuzz::attempt([&] { read_some_of(planner.for_snapshot(Lsn::max())); });
    fuzz::attempt([&] { planner.all_log({}, Lsn::max()); });
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const u8* data, size_t size) {
  using enum testdata::BackupCodec;
  static const std::array samples{make_sample(1, none, false), make_sample(2, none, false),
                                  make_sample(1, xpress, false), make_sample(1, none, true)};
  if (size == 0) {
    return 0;
  }
  const Sample& sample = samples[data[0] % samples.size()];
  std::vector<std::pair<MutableBytes, std::string>> originals;
  for (const fuzz::Patch& patch : fuzz::read_patches(ByteView(data, size).from(1))) {
    const Site& site = sample.sites[patch.site % sample.sites.size()];
    originals.emplace_back(site.bytes, ByteView(site.bytes).chars());
    patch.apply(site.bytes);
    if (site.summed_size != 0) {
      const size_t sum_at = site.summed_size - 2;
      put(site.bytes, Field<u16>{sum_at}, mtf::header_sum(site.bytes.first(sum_at)));
    } else if (site.bytes[0] == page::kCurrentHeaderVersion) {
      put(site.bytes, page::kFlags, 0);
    }
  }
  fuzz::attempt([&] { read_sample(sample); });
  for (; !originals.empty(); originals.pop_back()) {
    put(originals.back().first, 0, originals.back().second);
  }
  return 0;
}
