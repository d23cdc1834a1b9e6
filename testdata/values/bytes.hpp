// Structures under construction are strings of bytes.
#pragma once

#include <string>

#include "base/bytes.hpp"

namespace trnkit::testdata {

using Bytes = std::string;

template <class T>
void set(Bytes& bytes, Field<T> field, const std::type_identity_t<T>& value) {
  put(writable(bytes), field, value);
}

template <class T>
void append(Bytes& bytes, const std::type_identity_t<T>& value) {
  bytes.resize(bytes.size() + Wire<T>::kSize);
  set(bytes, Field<T>{bytes.size() - Wire<T>::kSize}, value);
}

template <class T>
Bytes bytes_of(const T& value) {
  Bytes bytes;
  append<T>(bytes, value);
  return bytes;
}

// The low `width` bytes, lowest first.
inline void append_low(Bytes& bytes, __uint128_t value, size_t width) {
  bytes.append(reinterpret_cast<const char*>(&value), width);
}

// Scrambles a number. Seeded output must not depend on the standard library's distributions.
constexpr u64 scramble(u64 value) {
  value = (value ^ value >> 32) * 0xd6e8feb86659fd93 + 0x2545f4914f6cdd1d;
  value = (value ^ value >> 32) * 0xd6e8feb86659fd93;
  return value ^ value >> 32;
}

class Dice {
 public:
  explicit Dice(u64 seed) : state_(scramble(seed)) {}

  u64 next() { return scramble(++state_); }
  u64 below(u64 limit) { return next() % limit; }
  i64 between(i64 least, i64 most) { return least + static_cast<i64>(below(most - least + 1)); }
  bool percent(u64 chance) { return below(100) < chance; }

  template <class Range>
  const auto& pick(const Range& items) {
    return std::data(items)[below(std::size(items))];
  }

  Bytes bytes(size_t count) {
    Bytes result;
    while (result.size() < count) {
      append<u64>(result, next());
    }
    result.resize(count);
    return result;
  }

 private:
  u64 state_;
};

}  // namespace trnkit::testdata
