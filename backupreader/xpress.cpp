// A block starts with the code lengths of 512 symbols, a nibble each. Symbols below 256 are
// literals; the others are matches, with a length in the low nibble and the distance's bit count
// above it. Codes come in 16-bit words, top bit first. The bytes of long lengths lie between those
// words, at the place that a decoder has reached if it keeps 16 to 31 bits in hand.
#include "backupreader/xpress.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"

namespace trnkit {
namespace {

constexpr unsigned kSymbols = 512;
constexpr unsigned kLiterals = 256;
constexpr unsigned kLongestCode = 15;
constexpr unsigned kTableBits = 11;
constexpr size_t kCopyStep = 16;

[[noreturn]] void throw_bad_xpress(const char* why) {
  throw InputError("its XPRESS data is invalid: {}", why);
}

// An entry is a symbol above the four bits of its code's length.
class HuffmanCode {
 public:
  explicit HuffmanCode(ByteView nibbles) {
    const u8* packed = nibbles.data();
    const auto length_of = [&](unsigned symbol) {
      return packed[symbol / 2] >> symbol % 2 * 4 & 15U;
    };
    std::array<u16, kLongestCode + 1> counts{};
    for (unsigned symbol = 0; symbol < kSymbols; ++symbol) {
      ++counts[length_of(symbol)];
    }
    first_[0] = kSymbols - counts[0];  // unused symbols sort last
    for (unsigned length = 1, index = 0; length <= kLongestCode; ++length) {
      first_[length] = index;
      index += counts[length];
      limit_[length] = limit_[length - 1] + (counts[length] << (kLongestCode - length));
    }
    if (limit_[kLongestCode] > 1U << kLongestCode) {
      throw_bad_xpress("it has more codes than can exist");
    }
    auto next = first_;
    for (unsigned symbol = 0; symbol < kSymbols; ++symbol) {
      sorted_[next[length_of(symbol)]++] = symbol << 4 | length_of(symbol);
    }
    u16* filled = table_.data();
    for (unsigned i = 0; i < first_[kTableBits + 1]; ++i) {
      filled = std::fill_n(filled, 1U << (kTableBits - (sorted_[i] & 15U)), sorted_[i]);
    }
    std::fill(filled, table_.data() + table_.size(), 0);
  }

  unsigned entry(u64 bits) const {
    const unsigned found = table_[bits >> (64 - kTableBits)];
    return __builtin_expect(found != 0, 1) ? found : long_entry(bits >> (64 - kLongestCode));
  }

 private:
  unsigned long_entry(u32 code) const {
    for (unsigned length = kTableBits + 1; length <= kLongestCode; ++length) {
      if (code < limit_[length]) {
        return sorted_[first_[length] + ((code - limit_[length - 1]) >> (kLongestCode - length))];
      }
    }
    throw_bad_xpress("it uses a code that is not defined");
  }

  std::array<u16, 1U << kTableBits> table_;  // 0 where the code is longer
  std::array<u16, kSymbols> sorted_;
  std::array<u16, kLongestCode + 1> first_{};
  std::array<u32, kLongestCode + 1> limit_{};  // the end of each length's codes, left-aligned
};

class XpressBits {
 public:
  explicit XpressBits(ByteView in) : in_(in) {}

  // Afterwards at least 48 bits are in hand. Past the input's end they are zeros.
  [[gnu::always_inline]] void refill() {
    constexpr u64 kEvenWords = 0x0000ffff0000ffff;
    u64 words = at_ + 8 <= in_.size() ? Wire<u64>::load(in_.data() + at_) : last_words(in_, at_);
    words = std::rotl(words, 32);
    bits_ |= ((words & kEvenWords) << 16 | (words >> 16 & kEvenWords)) >> count_;
    at_ += (63 - count_) / 16 * 2;
    count_ |= 48;
  }

  [[gnu::always_inline]] unsigned symbol(const HuffmanCode& code) {
    const unsigned entry = code.entry(bits_);
    drop(entry & 15);
    return entry >> 4;
  }

  [[gnu::always_inline]] size_t distance(unsigned width) {
    const size_t value = (bits_ >> 1 | u64{1} << 63) >> (63 - width);
    drop(width);
    return value;
  }

  // Gives back the words that were read ahead, since the length's bytes come before them.
  [[gnu::always_inline]] size_t long_length() {
    at_ -= (count_ / 16 - 1) * 2;
    count_ = 16 + count_ % 16;
    bits_ &= ~(~u64{0} >> count_);
    const size_t byte = in_[at_++];
    if (byte != 255) {
      return byte + 18;
    }
    size_t length = in_.get<u16>(at_);
    at_ += 2;
    if (length == 0) {
      length = in_.get<u32>(at_);
      at_ += 4;
    }
    return length + 3;
  }

  bool overran() const { return at_ * 8 - count_ > in_.size() * 8; }

 private:
  static u64 last_words(ByteView in, size_t at) {
    u64 words = 0;
    if (at < in.size()) {
      std::memcpy(&words, in.data() + at, in.size() - at);
    }
    return words;
  }

  void drop(unsigned width) {
    bits_ <<= width;
    count_ -= width;
  }

  ByteView in_;
  size_t at_ = 0;
  u64 bits_ = 0;
  unsigned count_ = 0;
};

// May write up to 2 * kCopyStep bytes too many.
[[gnu::always_inline]] inline void copy_match_loosely(u8* to, size_t distance, size_t length) {
  const u8* from = to - distance;
  const u8* const end = to + length;
  if (distance >= kCopyStep) [[likely]] {
    do {
      std::memcpy(to, from, kCopyStep);
      to += kCopyStep;
      from += kCopyStep;
    } while (to < end);
    return;
  }
  if (distance == 1) {
    std::memset(to, *from, length);
    return;
  }
  // Each step makes the pattern twice as long, until a step's source is clear of its target.
  do {
    std::array<u8, kCopyStep> pattern;
    std::memcpy(pattern.data(), from, kCopyStep);
    std::memcpy(to, pattern.data(), kCopyStep);
    const size_t valid = std::min<size_t>(to - from, kCopyStep);
    from += valid == kCopyStep ? kCopyStep : 0;
    to += valid;
  } while (to < end);
}

}  // namespace

void decode_xpress(ByteView in, MutableBytes out) {
  if (in.size() < kSymbols / 2) {
    throw_bad_xpress("it is shorter than its code table");
  }
  const HuffmanCode code(in.first(kSymbols / 2));
  XpressBits bits(in.from(kSymbols / 2));
  u8* const start = out.data();
  u8* const end = start + out.size();
  for (u8* to = start; to < end;) {
    bits.refill();
    unsigned symbol = bits.symbol(code);
    if (symbol < kLiterals) {
      *to++ = symbol;
      if (to == end) {
        break;
      }
      symbol = bits.symbol(code);
      if (symbol < kLiterals) {
        *to++ = symbol;
        continue;
      }
    }
    const size_t length = (symbol & 15) == 15 ? bits.long_length() : (symbol & 15) + 3;
    const size_t distance = bits.distance(symbol >> 4 & 15);
    const size_t room = end - to;
    if (distance > static_cast<size_t>(to - start) || length > room) [[unlikely]] {
      throw_bad_xpress("a match lies outside the output");
    }
    if (length + 2 * kCopyStep <= room) [[likely]] {
      copy_match_loosely(to, distance, length);
    } else if (distance == 1) {
      std::memset(to, to[-1], length);
    } else {
      for (size_t i = 0; i < length; ++i) {
        to[i] = *(to + i - distance);
      }
    }
    to += length;
  }
  if (bits.overran()) {
    throw_bad_xpress("it ends early");
  }
}

}  // namespace trnkit
