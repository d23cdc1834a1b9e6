// The operands of binary XML's tokens, and its typed values.
#pragma once

#include "base/buffer.hpp"

namespace trnkit {

// Reads forwards. Throws InputError past the end.
class XmlInput {
 public:
  explicit XmlInput(ByteView bytes) : rest_(bytes) {}

  bool at_end() const { return rest_.empty(); }
  ByteView take(size_t size);
  u8 byte() { return take(1)[0]; }

  // Seven bits at a time, the lowest first.
  size_t number();
  ByteView counted_bytes() { return take(number()); }
  ByteView utf16() { return take(2 * number()); }

  // Appends the operand of a value token as UTF-8, unescaped. False if it was typed, not text.
  bool append_value(Buffer& out, u8 token);

 private:
  void append_number(Buffer& out, u8 token);
  void append_moment(Buffer& out, u8 token);
  void append_old_moment(Buffer& out, u8 token);

  ByteView rest_;
};

}  // namespace trnkit
