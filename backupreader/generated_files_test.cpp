// What the real files lack: long striped logs, ZSTD, far pages, several files, many backups. The
// same script is backed up in different ways, and must read the same in each.
#include <random>

#include <sys/resource.h>

#include "backupreader/input_file.hpp"
#include "backupreader/test_files.hpp"
#include "base/pipeline.hpp"
#include "format/allocation.hpp"
#include "testdata/workloads.hpp"

namespace trnkit {
namespace {

using testdata::BackupCodec;

class GeneratedFiles : public InputFolderTest {
 protected:
  GeneratedFiles() {
    options.server.vlf_size = 512 << 10;
    options.server.write_expected = false;
  }

  Inventory generate(const std::string& name) {
    generated = testdata::generate(folder + "/" + name, options);
    return {{{folder + "/" + name}}, heard};
  }

  testdata::WorkloadOptions options{.name = "orders", .changes = 3000, .rows = 12000};
  testdata::Generated generated;
};

// Reads in pieces of odd sizes, in random order.
std::string bytes_of_log(const Log& log) {
  std::mt19937 random(3);
  std::string all;
  for (const LogSegment& segment : log.segments) {
    std::string bytes(segment.size, '\0');
    std::vector<std::pair<u64, u64>> pieces;
    for (u64 at = 0; at < segment.size; at += pieces.back().second) {
      pieces.emplace_back(at, std::min<u64>(segment.size - at, (1 + random() % 300) * 512));
    }
    std::ranges::shuffle(pieces, random);
    for (const auto& [at, size] : pieces) {
      segment.bytes->read(at, writable(bytes).subspan(at, size));
    }
    all += bytes;
  }
  return all;
}

TEST_F(GeneratedFiles, StripesAndCompressionChangeNoByte) {
  options.server.data_files = 2;
  options.later_bases = true;
  const std::vector<Chain> plain = generate("plain").all_chains();
  ASSERT_EQ(plain.size(), 3);
  const std::string log = bytes_of_log(plain[0].log);
  ASSERT_GT(log.size(), 10 * kTransferUnit);
  Workers workers(2);
  for (const auto& [stripes, codec] :
       {std::pair{1, BackupCodec::zstd}, {3, BackupCodec::none}, {2, BackupCodec::xpress}}) {
    options.server.stripes = stripes;
    options.server.codec = codec;
    const Inventory inventory = generate(std::to_string(stripes));
    const std::vector<Chain> chains = inventory.all_chains();
    ASSERT_EQ(chains.size(), plain.size());
    EXPECT_TRUE(bytes_of_log(chains[0].log) == log) << stripes;
    for (size_t i = 0; i < chains.size(); ++i) {
      EXPECT_TRUE(digests_of_pages(*chains[i].base) == digests_of_pages(*plain[i].base)) << stripes;
    }
    EXPECT_GT(inventory.verify_checksums(workers), log.size());
  }
}

TEST_F(GeneratedFiles, PagesBeyondTheFirstAllocationMapAreFound) {
  options.changes = 10;
  options.server.extent_gap = 2500;
  for (const unsigned stripes : {1, 2}) {
    options.server.stripes = stripes;
    const auto pages = digests_of_pages(*generate(std::to_string(stripes)).all_chains()[0].base);
    EXPECT_GT(pages.rbegin()->first.page, allocation::kPagesPerMap);
  }
}

TEST_F(GeneratedFiles, SeveralLogFilesMakeOneLog) {
  options.data_files = true;
  options.server.log_files = 2;
  options.server.data_files = 2;
  options.server.keep_whole_log = true;
  const Inventory inventory = generate("files");
  const Chain chain = inventory.chain_for_changes({}, {}, false);
  std::set<std::string> files;
  for (const LogSegment& segment : chain.log.segments) {
    files.insert(segment.file);
  }
  EXPECT_EQ(files.size(), 2);
  EXPECT_EQ(chain.log.segments.size(), inventory.all_log().segments.size());
  EXPECT_NE(digests_of_pages(*chain.base).rbegin()->first.file, 1);
}

TEST_F(GeneratedFiles, MoreBackupsThanDescriptorsCanBeRead) {
  options.rows = 10;
  options.log_backups = 200;
  rlimit before{};
  getrlimit(RLIMIT_NOFILE, &before);
  const rlimit few{128, before.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &few), 0);
  const Log log = generate("many").all_log();
  EXPECT_FALSE(bytes_of_log(log).empty());
  setrlimit(RLIMIT_NOFILE, &before);
  EXPECT_GE(log.segments.size(), 200);
  EXPECT_EQ(log.end, generated.logs.back().last_lsn);
}

}  // namespace
}  // namespace trnkit
