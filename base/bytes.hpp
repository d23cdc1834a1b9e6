// Checked views of input bytes, and the named offsets that readers and writers share.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

namespace trnkit {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i8 = std::int8_t;
using i16 = std::int16_t;
using i32 = std::int32_t;
using i64 = std::int64_t;
using std::size_t;

static_assert(std::endian::native == std::endian::little, "files are read as little-endian");

// How a T lies in a file. Types that are packed there specialise this.
template <class T>
struct Wire {
  static_assert(std::is_trivially_copyable_v<T>);
  static constexpr size_t kSize = sizeof(T);

  static T load(const u8* at) {
    T value;
    std::memcpy(&value, at, kSize);
    return value;
  }
  static void store(u8* at, const T& value) { std::memcpy(at, &value, kSize); }
};

// The place and type of one field of a structure.
template <class T>
struct Field {
  size_t offset;

  constexpr size_t end() const { return offset + Wire<T>::kSize; }
};

[[noreturn, gnu::cold]] void throw_out_of_bounds(size_t offset, size_t length, size_t size);

// Bytes that someone else owns. Reading past the end throws InputError.
class ByteView {
 public:
  constexpr ByteView() = default;
  constexpr ByteView(const u8* data, size_t size) : data_(data), size_(size) {}

  // Views any contiguous run of bytes or chars. Beware of the NUL that ends a string literal.
  template <class Range>
    requires(sizeof(*std::declval<const Range&>().data()) == 1)
  ByteView(const Range& range)
      : data_(reinterpret_cast<const u8*>(range.data())), size_(range.size()) {}

  const u8* data() const { return data_; }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const u8* begin() const { return data_; }
  const u8* end() const { return data_ + size_; }
  std::string_view chars() const { return {reinterpret_cast<const char*>(data_), size_}; }

  void require(size_t offset, size_t length) const {
    if (size_t end = 0; __builtin_add_overflow(offset, length, &end) || end > size_) [[unlikely]] {
      throw_out_of_bounds(offset, length, size_);
    }
  }

  template <class T>
  T get(size_t offset) const {
    require(offset, Wire<T>::kSize);
    return Wire<T>::load(data_ + offset);
  }
  template <class T>
  T operator[](Field<T> field) const {
    return get<T>(field.offset);
  }
  u8 operator[](size_t offset) const { return get<u8>(offset); }

  ByteView sub(size_t offset, size_t length) const {
    require(offset, length);
    return {data_ + offset, length};
  }
  ByteView first(size_t length) const { return sub(0, length); }
  ByteView from(size_t offset) const {
    require(offset, 0);
    return {data_ + offset, size_ - offset};
  }

  friend bool operator==(ByteView a, ByteView b) { return a.chars() == b.chars(); }

 private:
  const u8* data_ = nullptr;
  size_t size_ = 0;
};

using MutableBytes = std::span<u8>;

inline MutableBytes writable(std::string& bytes) {
  return {reinterpret_cast<u8*>(bytes.data()), bytes.size()};
}

template <class T>
void put(MutableBytes bytes, Field<T> field, const std::type_identity_t<T>& value) {
  ByteView(bytes).require(field.offset, Wire<T>::kSize);
  Wire<T>::store(bytes.data() + field.offset, value);
}

inline void put(MutableBytes bytes, size_t offset, ByteView value) {
  ByteView(bytes).require(offset, value.size());
  if (!value.empty()) {
    std::memcpy(bytes.data() + offset, value.data(), value.size());
  }
}

constexpr size_t round_up(size_t value, size_t unit) { return (value + unit - 1) / unit * unit; }

// Lower-case hex digits, and back. from_hex throws UsageError for anything but pairs of digits.
std::string to_hex(ByteView bytes);
std::string from_hex(std::string_view digits);

}  // namespace trnkit
