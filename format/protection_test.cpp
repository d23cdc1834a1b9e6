#include <random>

#include <gmock/gmock.h>

#include "base/error.hpp"
#include "format/log_block.hpp"
#include "format/page.hpp"

namespace trnkit {
namespace {

std::vector<u8> noise(size_t size) {
  std::mt19937 random(size);
  std::vector<u8> bytes(size);
  std::ranges::generate(bytes, random);
  return bytes;
}

TEST(SectorChecksum, EqualsTheWordByWordSum) {
  for (const size_t sectors : {1, 2, 16, 33, 120}) {
    const std::vector<u8> bytes = noise(sectors * kSectorSize);
    u32 sum = 0;
    for (size_t at = 0; at < bytes.size(); at += 4) {
      sum = (at % kSectorSize == 0 ? std::rotl(sum, 1) : sum) ^ ByteView(bytes).get<u32>(at);
    }
    EXPECT_EQ(sector_checksum(bytes), sum) << sectors;
  }
}

TEST(Page, TornBitsArePutBackAndATearIsFound) {
  PageBytes bytes{};
  put(bytes, page::kFlags, page::kHasTornBits);
  put(bytes, page::kChecksum, 0xc0000001);  // the signature 1; the last sector held 3
  for (size_t sector = 1; sector < 16; ++sector) {
    bytes[sector * 512 + 511] = 0x11;
  }
  PageBytes torn = bytes;
  torn[3 * 512 + 511] = 0x12;
  page::verify_and_restore(bytes);
  EXPECT_EQ(bytes[8191], 0x13);
  EXPECT_EQ(bytes[1023], 0x10);
  EXPECT_THAT([&] { page::verify_and_restore(torn); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("torn at sector 3")));
}

class SealedBlock : public testing::Test {
 protected:
  SealedBlock() {
    put(plain_, log_block::kSize, 1536);
    put(plain_, log_block::kFlags, log_block::kAlwaysSet | log_block::kHasChecksum);
    put(plain_, log_block::kFirstLsn, Lsn{7, 16, 1});
    sealed_ = plain_;
    log_block::seal(sealed_, 0x40);
  }
  const char* fault() const { return log_block::find_fault(sealed_, 7, 16, 0x40); }

  std::vector<u8> plain_ = noise(1536);
  std::vector<u8> sealed_;
};

TEST_F(SealedBlock, HasStampsThatComeOffAgain) {
  EXPECT_THAT((std::array{sealed_[0], sealed_[512], sealed_[1024]}),
              testing::ElementsAre(0x50, 0x40, 0x48));
  EXPECT_EQ(fault(), nullptr);
  log_block::remove_stamps(sealed_);
  EXPECT_EQ(sealed_[512], plain_[512]);
}

TEST_F(SealedBlock, ASectorFromTheLastUseOfTheVlfIsFound) {
  sealed_[512] = 0x80;
  EXPECT_STREQ(fault(), "one of its sectors was not written");
}

TEST_F(SealedBlock, DamageIsFoundEvenIfItClearsTheChecksumFlag) {
  put(sealed_, log_block::kFlags, log_block::kAlwaysSet);
  EXPECT_STREQ(fault(), "its checksum is wrong");
}

TEST_F(SealedBlock, ABlockInAnotherPlaceIsFound) {
  EXPECT_STREQ(log_block::find_fault(sealed_, 7, 19, 0x40), "its header names another place");
}

}  // namespace
}  // namespace trnkit
