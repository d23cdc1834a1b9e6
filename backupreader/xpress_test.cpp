#include "backupreader/xpress.hpp"

#include <random>

#include <wimlib.h>

#include "backupreader/input_file.hpp"
#include "backupreader/test_files.hpp"
#include "backupreader/wrapper_layout.hpp"

namespace trnkit {
namespace {

// Empty if the bytes do not shrink.
std::string packed_by_wimlib(const std::string& plain) {
  wimlib_compressor* compressor = nullptr;
  EXPECT_EQ(wimlib_create_compressor(WIMLIB_COMPRESSION_TYPE_XPRESS, 65536, 20, &compressor), 0);
  std::string packed(plain.size(), '\0');
  packed.resize(
      wimlib_compress(plain.data(), plain.size(), packed.data(), packed.size(), compressor));
  wimlib_free_compressor(compressor);
  return packed;
}

// Literals of very uneven frequency, for long codes, and matches of every length and distance.
std::string repetitive_bytes(std::mt19937& random, size_t size) {
  std::geometric_distribution<int> literal(0.05 + 0.1 * static_cast<double>(random() % 5));
  const size_t literals_per_match = 1 + random() % 30;
  std::string bytes(1, 'x');
  while (bytes.size() < size) {
    if (random() % literals_per_match != 0) {
      bytes += static_cast<char>(literal(random));
      continue;
    }
    const size_t distance = 1 + random() % std::min<size_t>(bytes.size(), 2U << random() % 16);
    for (size_t left = 3 + random() % (2U << random() % 10); left > 0; --left) {
      bytes += bytes[bytes.size() - distance];
    }
  }
  return bytes.substr(0, size);
}

TEST(Xpress, DecodesWhatAnotherImplementationEncodes) {
  std::mt19937 random(1);
  for (int round = 0; round < 150; ++round) {
    const std::string plain =
        round == 0 ? std::string(65536, '\0') : repetitive_bytes(random, 2048 + random() % 63489);
    const std::string packed = packed_by_wimlib(plain);
    ASSERT_FALSE(packed.empty());
    std::string decoded(plain.size(), '?');
    decode_xpress(packed, writable(decoded));
    ASSERT_TRUE(decoded == plain) << "round " << round;
  }
}

TEST(Xpress, RefusesInputThatEndsEarly) {
  std::mt19937 random(2);
  std::string plain = repetitive_bytes(random, 8192);
  const std::string packed = packed_by_wimlib(plain);
  for (size_t size = 0; size + 8 < packed.size(); size += 7) {
    EXPECT_THROW(decode_xpress(ByteView(packed).first(size), writable(plain)), InputError) << size;
  }
}

TEST(Xpress, RefusesImpossibleCodesAndMatches) {
  std::string out(512, '\0');
  const auto decode = [&](const std::string& in) { decode_xpress(in, writable(out)); };
  EXPECT_THAT([&] { decode(std::string(300, '\x11')); }, fails_with("more codes than can exist"));
  std::string in(300, '\0');
  EXPECT_THAT([&] { decode(in); }, fails_with("not defined"));
  in[128] = 1;  // the only symbol is a match
  EXPECT_THAT([&] { decode(in); }, fails_with("outside the output"));
}

TEST(ChunkChecksum, RotatesOnceForEachWordAndFillsUpTheLast) {
  std::string bytes(4 * 33 + 1, '\0');
  bytes[0] = 1;  // 33 words follow, so it ends up rotated by one
  bytes.back() = 0x40;
  EXPECT_EQ(wrapper::checksum(bytes), 0x42);
}

}  // namespace
}  // namespace trnkit
