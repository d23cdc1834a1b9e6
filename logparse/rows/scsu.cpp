// Unicode Technical Standard 6. SQL Server pads a value to an odd length with one byte that means
// nothing, which general decoders turn into U+FFFD.
#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "logparse/rows/text.hpp"

namespace trnkit {
namespace {

class ScsuDecoder {
 public:
  ScsuDecoder(u8* out, ByteView bytes) : out_(out), in_(bytes.begin()), end_(bytes.end()) {}

  u8* run() {
    while (in_ != end_) {
      if (unicode_mode_) {
        step_in_unicode_mode(*in_++);
      } else if (!widen_eight_ascii()) {
        step_in_byte_mode(*in_++);
      }
    }
    return out_;
  }

 private:
  bool widen_eight_ascii() {
    using Bytes = u8 __attribute__((vector_size(8)));
    using Units = u16 __attribute__((vector_size(16)));
    constexpr u64 kOnes = 0x0101010101010101;
    const u64 word = end_ - in_ >= 8 ? Wire<u64>::load(in_) : 0;
    if (((word | (word - kOnes * ' ')) & kOnes * 0x80) != 0) {
      return false;
    }
    const Units units = __builtin_convertvector(std::bit_cast<Bytes>(word), Units);
    std::memcpy(out_, &units, sizeof(units));
    in_ += 8;
    out_ += 16;
    return true;
  }

  void step_in_byte_mode(u8 tag) {
    static constexpr std::array<u32, 8> kStatic{0,      0x80,   0x100,  0x300,
                                                0x2000, 0x2080, 0x2100, 0x3000};
    if (tag >= 0x80) {
      emit(windows_[active_] + tag - 0x80);
    } else if (tag >= ' ' || tag == 0 || tag == '\t' || tag == '\n' || tag == '\r') {
      emit(tag);
    } else if (in_ == end_) {
      return;  // the padding
    } else if (tag <= 0x08) {
      const u8 quoted = take();
      emit(quoted < 0x80 ? kStatic[tag - 1] + quoted : windows_[tag - 1] + quoted - 0x80);
    } else if (tag == 0x0b) {
      define_extended_window();
    } else if (tag == 0x0e) {
      emit(take_unit());
    } else if (tag == 0x0f) {
      unicode_mode_ = true;
    } else if (tag >= 0x10) {
      select_window(tag - 0x10);
    } else {
      fail();
    }
  }

  void step_in_unicode_mode(u8 tag) {
    if (in_ == end_) {
      return;  // the padding
    }
    if (tag < 0xe0 || tag > 0xf2) {
      emit(tag << 8 | take());
    } else if (tag < 0xf0) {
      select_window(tag - 0xe0);
    } else if (tag == 0xf0) {
      emit(take_unit());
    } else if (tag == 0xf1) {
      define_extended_window();
    } else {
      fail();
    }
  }

  // From 8 on, the number also defines the window.
  void select_window(size_t number) {
    static constexpr std::array<u32, 7> kSpecial{0xc0, 0x250, 0x370, 0x530, 0x3040, 0x30a0, 0xff60};
    active_ = number % 8;
    unicode_mode_ = false;
    if (number < 8) {
      return;
    }
    const u32 code = take();
    if (code == 0 || (code > 0xa7 && code < 0xf9)) {
      fail();
    }
    windows_[active_] =
        code >= 0xf9 ? kSpecial[code - 0xf9] : code * 0x80 + (code >= 0x68 ? 0xac00 : 0);
  }

  void define_extended_window() {
    const u32 unit = take_unit();
    select_window(unit >> 13);
    windows_[active_] = 0x10000 + (unit & 0x1fff) * 0x80;
  }

  u8 take() {
    if (in_ == end_) {
      fail();
    }
    return *in_++;
  }

  u32 take_unit() {
    const u32 high = take();
    return high << 8 | take();
  }

  void emit(u32 code) {
    if (code >= 0x10000) {
      Wire<u16>::store(out_, 0xd800 + ((code - 0x10000) >> 10));
      out_ += 2;
      code = 0xdc00 + (code & 0x3ff);
    }
    Wire<u16>::store(out_, code);
    out_ += 2;
  }

  [[noreturn]] static void fail() { throw InputError("a Unicode-compressed value is malformed"); }

  u8* out_;
  const u8* in_;
  const u8* end_;
  std::array<u32, 8> windows_{0x80, 0xc0, 0x400, 0x600, 0x900, 0x3040, 0x30a0, 0xff00};
  size_t active_ = 0;
  bool unicode_mode_ = false;
};

}  // namespace

u8* decode_scsu(u8* out, ByteView bytes) { return ScsuDecoder(out, bytes).run(); }

}  // namespace trnkit
