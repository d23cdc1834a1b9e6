// A string of bits, highest first. Each number is a prefix that gives its range, its offset in
// that range with filler bits among it, and one bit that says whether its level ends.
#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "logparse/rows/value.hpp"

namespace trnkit {
namespace {

struct HierarchyRange {
  std::string_view prefix;
  std::string_view body;  // x is a bit of the offset
  i64 first;
};

constexpr std::string_view kBodyOf12Bits = "xxxxx0xxx0x1xxx";
constexpr std::string_view kBodyOf32Bits = "xxxxxxxxxxxxxxxxxxx0xxxxxx0xxx0x1xxx";
constexpr std::string_view kBodyOf48Bits = "xxxxxxxxxxxxxx0xxxxxxxxxxxxxxxxxxxxx0xxxxxx0xxx0x1xxx";

constexpr auto kHierarchyRanges = std::to_array<HierarchyRange>({
    {"01", "xx", 0},
    {"100", "xx", 4},
    {"101", "xxx", 8},
    {"110", "xx0x1xxx", 16},
    {"1110", "xxx0xxx0x1xxx", 80},
    {"11110", kBodyOf12Bits, 1'104},
    {"111110", kBodyOf32Bits, 5'200},
    {"111111", kBodyOf48Bits, 4'294'972'496},
    {"00111", "xxx", -8},
    {"0010", "xx0x1xxx", -72},
    {"000110", kBodyOf12Bits, -4'168},
    {"000101", kBodyOf32Bits, -4'294'971'464},
    {"000100", kBodyOf48Bits, -281'479'271'682'120},
});

[[noreturn]] void throw_bad_hierarchyid() { throw InputError("a hierarchyid is malformed"); }

class HierarchyBits {
 public:
  explicit HierarchyBits(ByteView bytes) : bytes_(bytes) {}

  bool only_padding_left() const {
    const size_t left = 8 * bytes_.size() - place_;
    return left == 0 || (left < 8 && (bytes_[place_ / 8] & ((1 << left) - 1)) == 0);
  }

  bool take() {
    if (place_ == 8 * bytes_.size()) {
      throw_bad_hierarchyid();
    }
    const size_t place = place_++;
    return (bytes_[place / 8] >> (7 - place % 8) & 1) != 0;
  }

  i64 take_number() {
    const HierarchyRange& range = take_prefix();
    i64 offset = 0;
    for (const char expected : range.body) {
      const bool bit = take();
      if (expected == 'x') {
        offset = offset * 2 + (bit ? 1 : 0);
      } else if (bit != (expected == '1')) {
        throw_bad_hierarchyid();
      }
    }
    return range.first + offset;
  }

 private:
  const HierarchyRange& take_prefix() {
    constexpr size_t kLongestPrefix = 6;
    for (std::string prefix; prefix.size() < kLongestPrefix;) {
      prefix += take() ? '1' : '0';
      for (const HierarchyRange& range : kHierarchyRanges) {
        if (range.prefix == prefix) {
          return range;
        }
      }
    }
    throw_bad_hierarchyid();
  }

  ByteView bytes_;
  size_t place_ = 0;
};

}  // namespace

void append_hierarchyid(Buffer& out, ByteView bytes) {
  out.push_back('/');
  bool ends_level = true;
  for (HierarchyBits bits(bytes); !bits.only_padding_left();) {
    const i64 number = bits.take_number();
    ends_level = bits.take();
    out.advance_to(write_integer(out.room(kMostScalarText), ends_level ? number : number - 1));
    out.push_back(ends_level ? '/' : '.');
  }
  if (!ends_level) {
    throw_bad_hierarchyid();
  }
}

}  // namespace trnkit
