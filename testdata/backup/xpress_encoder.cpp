#include <algorithm>
#include <array>
#include <queue>

#include "testdata/backup/media.hpp"

namespace trnkit::testdata {
namespace {

constexpr size_t kSymbols = 512;
constexpr u16 kFirstMatchSymbol = 256;  // also the end mark
constexpr size_t kLeastMatch = 3;
constexpr int kLongestCode = 15;

struct Token {
  u16 symbol;
  u16 extra_length = 0;  // beyond kLeastMatch
  u16 distance = 0;
};

// Greedy, against the last place that had the same four bytes.
std::vector<Token> find_matches(ByteView input) {
  std::vector<Token> tokens;
  tokens.reserve(input.size());
  std::vector<u16> last_seen(1 << 15);
  const u8* bytes = input.data();
  for (size_t at = 0; at < input.size();) {
    size_t length = 0;
    size_t earlier = at;
    if (at + sizeof(u32) <= input.size()) {
      earlier = std::exchange(last_seen[Wire<u32>::load(bytes + at) * 2654435761U >> 17], at);
    }
    while (earlier < at && at + length < input.size() &&
           bytes[earlier + length] == bytes[at + length]) {
      ++length;
    }
    if (length < kLeastMatch) {
      tokens.push_back({bytes[at++]});
      continue;
    }
    const auto distance = static_cast<u16>(at - earlier);
    const auto extra = static_cast<u16>(length - kLeastMatch);
    const int symbol =
        kFirstMatchSymbol | (std::bit_width(distance) - 1) << 4 | std::min<int>(extra, 15);
    tokens.push_back({static_cast<u16>(symbol), extra, distance});
    at += length;
  }
  tokens.push_back({kFirstMatchSymbol});
  return tokens;
}

// Huffman's method, with the counts flattened until no code is too long.
std::array<u8, kSymbols> code_lengths(std::array<u32, kSymbols> counts) {
  using Weighted = std::pair<u32, size_t>;
  std::priority_queue<Weighted, std::vector<Weighted>, std::greater<>> lightest;
  for (size_t symbol = 0; symbol < kSymbols; ++symbol) {
    if (counts[symbol] != 0) {
      lightest.emplace(counts[symbol], symbol);
    }
  }
  std::array<size_t, 2 * kSymbols> parent{};
  for (size_t node = kSymbols; lightest.size() > 1; ++node) {
    u32 weight = 0;
    for (int child = 0; child < 2; ++child, lightest.pop()) {
      weight += lightest.top().first;
      parent[lightest.top().second] = node;
    }
    lightest.emplace(weight, node);
  }
  std::array<u8, kSymbols> lengths{};
  for (size_t symbol = 0; symbol < kSymbols; ++symbol) {
    for (size_t node = parent[symbol]; node != 0; node = parent[node]) {
      ++lengths[symbol];
    }
    counts[symbol] = (counts[symbol] + 1) / 2;
  }
  return std::ranges::max(lengths) <= kLongestCode ? lengths : code_lengths(counts);
}

// The decoder holds two words of bits, so a length's bytes come after the places of the next two.
class InterleavedBits {
 public:
  explicit InterleavedBits(Bytes& out) : out_(out), words_{out.size(), out.size() + 2} {
    out.append(4, '\0');
  }

  void put(u32 value, int count) {
    bits_ = bits_ << count | value;
    held_ += count;
    if (held_ > 16) {
      held_ -= 16;
      set(out_, Field<u16>{words_[0]}, static_cast<u16>(bits_ >> held_));
      words_ = {words_[1], out_.size()};
      out_.append(2, '\0');
    }
  }

  void finish() { set(out_, Field<u16>{words_[0]}, static_cast<u16>(bits_ << (16 - held_))); }

 private:
  Bytes& out_;
  std::array<size_t, 2> words_;
  u32 bits_ = 0;
  int held_ = 0;
};

}  // namespace

Bytes compress_xpress(ByteView input) {
  const std::vector<Token> tokens = find_matches(input);
  std::array<u32, kSymbols> counts{};
  for (const Token& token : tokens) {
    ++counts[token.symbol];
  }
  const std::array<u8, kSymbols> lengths = code_lengths(counts);
  std::array<u16, kSymbols> codes{};
  u32 code = 0;
  for (int length = 1; length <= kLongestCode; ++length, code <<= 1) {
    for (size_t symbol = 0; symbol < kSymbols; ++symbol) {
      codes[symbol] = lengths[symbol] == length ? code++ : codes[symbol];
    }
  }
  Bytes out;
  for (size_t symbol = 0; symbol < kSymbols; symbol += 2) {
    append<u8>(out, lengths[symbol] | lengths[symbol + 1] << 4);
  }
  InterleavedBits bits(out);
  for (const Token& token : tokens) {
    bits.put(codes[token.symbol], lengths[token.symbol]);
    if (token.extra_length >= 15) {
      append<u8>(out, std::min(token.extra_length - 15, 255));
    }
    if (token.extra_length >= 15 + 255) {
      append<u16>(out, token.extra_length);
    }
    if (token.distance != 0) {
      bits.put(token.distance - std::bit_floor(token.distance), std::bit_width(token.distance) - 1);
    }
  }
  bits.finish();
  return out;
}

}  // namespace trnkit::testdata
