#include <zlib.h>
#include <zstd.h>

#include "backupreader/extent_index.hpp"
#include "backupreader/survey.hpp"
#include "backupreader/test_files.hpp"
#include "base/pipeline.hpp"

namespace trnkit {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class RealFiles : public InputFolderTest {
 protected:
  void SetUp() override {
    if (!shared_file("corpus")) {
      GTEST_SKIP() << kNoSharedFiles;
    }
  }

  static std::string path(const std::string& name, const std::string& file) {
    return *corpus_case(name) + "/" + file;
  }
  static std::string real(const std::string& name, const std::string& file) {
    return content_of(path(name, file));
  }

  // A full backup and the first of its log backups. The second is left to the test.
  std::string start_chain() {
    write("full", real("restoretime-2016", "RestoreTimeClean.bak"));
    write("log1", real("restoretime-2016", "RestoreTimeClean_1.trn"));
    return real("restoretime-2016", "RestoreTimeClean_2.trn");
  }
  static constexpr Lsn kEndOfLog1{0x27, 0x21d, 1};
  static constexpr Lsn kEndOfLog2{0x27, 0x23b, 1};

  std::map<PageId, size_t> pages_of(const std::string& backup) {
    write("backup", backup);
    return digests_of_pages(*open().chain_for_snapshot({}).base);
  }

  Lsn end_of_changes() { return open().chain_for_changes({}, {}, false).log.end; }
};

TEST_F(RealFiles, EveryBaseHoldsEveryAllocatedPageAndMatchesItsChecksums) {
  Workers workers(2);
  for (const char* name : {"adventureworks-2025", "chain-gap", "compressed-stripes", "locations",
                           "misleading-pages", "northwind-2005", "ola-layout", "simple-recovery",
                           "stripes", "three-data-files", "halloween"}) {
    const Inventory inventory({{*corpus_case(name)}}, heard);
    const std::vector<Chain> chains = inventory.all_chains();
    ASSERT_FALSE(chains.empty()) << name;
    for (const Chain& chain : chains) {
      EXPECT_GT(digests_of_pages(*chain.base).size(), 140) << name;
    }
    EXPECT_NO_THROW(inventory.verify_checksums(workers)) << name;
  }
}

TEST_F(RealFiles, PageHeadersFindExtentsWhereTheBitmapsDo) {
  for (const char* name : {"misleading-pages", "three-data-files", "simple-recovery", "chain-gap",
                           "northwind-2005", "locations", "tsql2012"}) {
    Survey survey({*corpus_case(name)}, false, heard);
    survey.scan();
    for (const BackupSetPtr& set : survey.findings().sets) {
      if (set->header.is_log()) {
        continue;
      }
      const PayloadPtr pass = set->stripes[0]->passes[0];
      const std::optional<BitmapIndex> bitmaps = BitmapIndex::build(*pass, set->header);
      ASSERT_TRUE(bitmaps) << set->file();
      const HeaderIndex headers({pass}, set->header);
      for (const BackedUpFile& file : set->header.data_files) {
        for (PageId extent{file.id, 0}; extent.page < file.pages; extent.page += kPagesPerExtent) {
          const std::optional<u64> offset = bitmaps->find(extent);
          bool names_itself = false;
          for (u32 slot = 0; offset && slot < kPagesPerExtent; ++slot) {
            PageBytes bytes;
            pass->read(*offset + slot * kPageSize, bytes);
            names_itself |= page::is_page(bytes, {file.id, extent.page + slot});
          }
          const auto claims = headers.search(extent);
          ASSERT_EQ(claims.size(), names_itself ? 1 : 0) << set->file() << to_string(extent);
          EXPECT_TRUE(claims.empty() || claims[0].offset == offset);
        }
      }
    }
  }
}

TEST_F(RealFiles, BitmapsThatDoNotAddUpAreNotTrusted) {
  for (std::string backup :
       {real("misleading-pages", "leftovers.bak"), real("three-data-files", "Northwind.bak")}) {
    const auto expected = pages_of(backup);
    backup[backup.find("SFIN") + 24] ^= 8;  // the count of pages written
    EXPECT_TRUE(pages_of(backup) == expected);
  }
}

// Rewrites a backup with device blocks of 4 KB in the older wrapper, as that is described.
std::string as_wrapper_version1(const std::string& backup) {
  std::string older("MSSQLBAK\1\0\0\0\0\0\0\0", 16);
  for (size_t at = 480; at < backup.size(); at += 4096) {
    for (size_t size = 0; backup[at] == 0x21; at += 28 + size) {
      size = ByteView(backup).get<u16>(at + 2);
      older += backup.substr(at, 4) + backup.substr(at + 24, 4 + size);
    }
    at = backup.find("SFMB", at);
    older.resize(round_up(older.size(), 4096));
    older += backup.substr(at, 4096);
  }
  return older;
}

TEST_F(RealFiles, TheOlderWrapperNeedsNoSeekIndex) {
  const std::string backup = real("compressed-2019", "LSDB.bak");
  EXPECT_TRUE(pages_of(as_wrapper_version1(backup)) == pages_of(backup));
}

TEST_F(RealFiles, NoTruncationOfTheLastLogPassesForTheEnd) {
  const std::string log = start_chain();
  for (size_t size = 4; size < log.size(); size += size < 9000 ? 251 : 4096) {
    write("log2", log.substr(0, size));
    EXPECT_THAT([&] { end_of_changes(); }, fails_with("log2 is cut short")) << size;
  }
}

TEST_F(RealFiles, ATruncatedLogMattersOnlyWhereItIsNeeded) {
  const std::string log = start_chain();
  write("log2", log.substr(0, log.size() / 2));
  EXPECT_EQ(open().chain_for_changes({}, kEndOfLog1, false).log.end, kEndOfLog1);
  write("log2 again", log);
  EXPECT_EQ(end_of_changes(), kEndOfLog2);
}

TEST_F(RealFiles, ALogWhoseFirstBytesAreDamagedIsNotPassedOver) {
  write("log2", start_chain().replace(0, 4, "junk"));
  EXPECT_THAT([&] { end_of_changes(); }, fails_with("log2 is damaged"));
}

TEST_F(RealFiles, AFollowerWaitsForAHalfCopiedLog) {
  const std::string log = start_chain();
  Inventory inventory = open(true);
  EXPECT_FALSE(inventory.rescan());
  for (const size_t filled_with_zeros : {size_t{0}, log.size() - log.size() / 2}) {
    write("log2", log.substr(0, log.size() / 2) + std::string(filled_with_zeros, '\0'));
    EXPECT_TRUE(inventory.rescan());
    EXPECT_EQ(inventory.chain_for_changes({}, {}, false).log.end, kEndOfLog1);
    EXPECT_THAT(inventory.awaited(), ElementsAre(HasSubstr("log2")));
  }
  write("log2 done", log);
  EXPECT_TRUE(inventory.rescan());
  EXPECT_EQ(inventory.log_from(kEndOfLog1).end, kEndOfLog2);
  EXPECT_THAT(inventory.awaited(), ElementsAre());
}

TEST_F(RealFiles, AFollowerStopsBeforeAGapAndReportsIt) {
  start_chain();
  write("log3", real("restoretime-2016", "RestoreTimeClean_3.trn"));
  const Inventory inventory = open(true);
  EXPECT_EQ(inventory.chain_for_changes({}, {}, false).log.end, kEndOfLog1);
  EXPECT_THAT(inventory.awaited(), ElementsAre(HasSubstr("gap between")));
}

TEST_F(RealFiles, AFollowerRefusesAHistoryThatLeavesWhatItHasRead) {
  write("later", real("chain-gap", "full_backup_recoveryfull.bak"));
  Inventory inventory = open(true);
  inventory.chain_for_changes({}, {}, false);
  write("later", real("chain-gap", "full_backup.bak"));  // of the fork before
  EXPECT_THAT([&] { inventory.rescan(); }, fails_with("was restored"));
}

TEST_F(RealFiles, ArchivesReadLikeWhatTheyHold) {
  const std::string log = start_chain();
  std::string packed(ZSTD_compressBound(log.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), log.data(), log.size(), 1));
  const std::string archive = write("log2", packed);
  EXPECT_EQ(end_of_changes(), kEndOfLog2);
  write("log2", packed.substr(0, packed.size() - 9));
  EXPECT_THAT([&] { end_of_changes(); }, fails_with("is cut short"));

  for (const auto& [mode, half] : {std::pair{"wb", 0}, {"ab", 1}}) {
    gzFile file = gzopen(archive.c_str(), mode);
    gzwrite(file, log.data() + half * log.size() / 2, log.size() / 2);
    gzclose(file);
  }
  EXPECT_EQ(end_of_changes(), kEndOfLog2);
  packed = content_of(archive);
  packed[packed.size() - 6] ^= 1;
  write("log2", packed);
  EXPECT_THAT([&] { end_of_changes(); }, fails_with("is damaged"));
}

TEST_F(RealFiles, EncryptionAndUnknownCompressionAreRefusedByName) {
  std::string backup = real("compressed-2019", "LSDB.bak");
  for (const auto& [flags, words] :
       {std::pair{0x07, "WITH ENCRYPTION"}, {0x2b, "TDE"}, {0x43, "QAT_DEFLATE"}}) {
    backup[12] = static_cast<char>(flags);
    write("backup", backup);
    EXPECT_THAT([&] { open(); }, fails_with(words));
  }
}

TEST_F(RealFiles, FileAndPartialBackupsAreRefusedByName) {
  std::string backup = real("sqlshack", "SQLShackDemo.bak");
  for (const auto& [letter, words] : {std::pair{'F', "'file'"}, {'P', "'partial'"}}) {
    backup[backup.rfind("SCIN") + 87] = letter;
    write("backup", backup);
    EXPECT_THAT([&] { open().chain_for_snapshot({}); }, fails_with(words));
  }
}

TEST_F(RealFiles, ADamagedChunkIsFoundByItsChecksum) {
  std::string backup = real("compressed-2019", "LSDB.bak");
  backup[0x40000] ^= 1;
  write("backup", backup);
  Workers workers(1);
  EXPECT_THAT([&] { open().verify_checksums(workers); }, fails_with("checksum is wrong"));
}

TEST_F(RealFiles, ADamagedLsnInAHeaderDoesNotShortenTheLog) {
  std::string log = start_chain();
  log[log.rfind("SCIN") + 46] ^= 2;
  write("log2", log);
  EXPECT_THAT([&] { end_of_changes(); }, fails_with("are not those of the log that it holds"));
}

TEST_F(RealFiles, TheStreamChecksumCoversALogBlockWithoutItsOwn) {
  std::string log = real("db1", "LOG/SQL2008_db1_LOG_20170518_041831.trn");
  log[0x2200 + 8] = 1;
  write("log", log);
  const Log all = open().all_log();
  std::string bytes(512, '\0');
  EXPECT_THAT([&] { all.segments[0].bytes->read(0, writable(bytes)); },
              fails_with("does not match the backup's checksum"));
}

TEST_F(RealFiles, ADataFilePairsOnlyWithItsOwnFuture) {
  const auto chain = [&](const char* data, const char* log) {
    const Inventory inventory({{path("vlf-gap", data), path("vlf-gap", log)}}, heard);
    return inventory.chain_for_changes({}, {}, false);
  };
  EXPECT_EQ(chain("1/Northwind.mdf", "2/Northwind_log.ldf").base->facts().end,
            (Lsn{0x32, 0x146, 0x13}));
  EXPECT_THAT([&] { chain("3/Northwind.mdf", "2/Northwind_log.ldf"); },
              fails_with("does not hold the checkpoint"));
  EXPECT_THAT([&] { chain("2/Northwind_log.ldf", "3/Northwind_log.ldf"); },
              fails_with("went separate ways"));
}

TEST_F(RealFiles, AHoleAmongInactiveVlfsIsNoGap) {
  const Inventory inventory({{path("vlf-gap", "1")}}, heard);
  EXPECT_TRUE(inventory.gaps().empty());
  EXPECT_EQ(inventory.all_log().first, (Lsn{0x2d, 0x10, 1}));
  EXPECT_EQ(inventory.chain_for_changes({}, {}, false).log.first, (Lsn{0x32, 0x10, 1}));
}

TEST_F(RealFiles, ATruncatedDataOrLogFileIsRefused) {
  const std::string data = real("polygons", "PolygonMapDB.mdf");
  const std::string log = real("polygons", "PolygonMapDB_log.ldf");
  write("data", data);
  write("log", log.substr(0, log.size() / 4));
  EXPECT_THAT([&] { end_of_changes(); }, fails_with("log is cut short"));
  write("data", data.substr(0, 8 * kPageSize));
  write("log", log);
  EXPECT_THAT([&] { end_of_changes(); }, fails_with("data is cut short"));
}

TEST_F(RealFiles, AFileThatShrinksLaterIsAnErrorNotACrash) {
  start_chain();
  const Chain chain = open().chain_for_snapshot({});
  write("full", "");
  PageBytes bytes;
  EXPECT_THAT([&] { chain.base->read(boot::kPage, bytes); }, fails_with("has shrunk"));
}

}  // namespace
}  // namespace trnkit
