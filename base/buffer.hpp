#pragma once

#include <new>

#include "base/bytes.hpp"
#include "base/memory.hpp"

namespace trnkit {

// A growing run of bytes that counts against the memory budget. Growing moves the bytes; moving
// the Buffer does not.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(size_t capacity) : region_(capacity) {}
  Buffer(Buffer&& other) noexcept
      : region_(std::move(other.region_)), size_(std::exchange(other.size_, 0)) {}
  Buffer& operator=(Buffer&& other) noexcept {
    region_ = std::move(other.region_);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }
  ~Buffer() = default;

  u8* data() { return region_.data(); }
  const u8* data() const { return region_.data(); }
  size_t size() const { return size_; }
  size_t capacity() const { return region_.size(); }
  bool empty() const { return size_ == 0; }
  ByteView view() const { return {data(), size_}; }
  MutableBytes bytes() { return {data(), size_}; }
  std::string_view chars() const { return view().chars(); }

  void clear() { size_ = 0; }
  void shrink_to(size_t size) { size_ = size < size_ ? size : size_; }

  // For tight loops: write at most `most` bytes at room(most), then pass their end to advance_to.
  char* room(size_t most) {
    if (most > capacity() - size_) [[unlikely]] {
      grow(most);
    }
    return reinterpret_cast<char*>(data() + size_);
  }
  const char* end_of_room() const { return reinterpret_cast<const char*>(data() + capacity()); }
  void advance_to(const char* end) { size_ = reinterpret_cast<const u8*>(end) - data(); }

  // Adds `length` uninitialised bytes.
  MutableBytes extend(size_t length) {
    u8* start = reinterpret_cast<u8*>(room(length));
    size_ += length;
    return {start, length};
  }

  // `more` must not lie in this buffer.
  void append(ByteView more) {
    if (!more.empty()) {
      std::memcpy(extend(more.size()).data(), more.data(), more.size());
    }
  }
  void append(const char* text) { append(std::string_view(text)); }
  void push_back(char byte) { extend(1)[0] = static_cast<u8>(byte); }

  template <class T>
  void append_value(const T& value) {
    Wire<T>::store(extend(Wire<T>::kSize).data(), value);
  }

 private:
  [[gnu::cold]] void grow(size_t more);

  Region region_;
  size_t size_ = 0;
};

// An array of plain structures that counts against the memory budget.
template <class T>
class BudgetedArray {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  // Filling an item in place spares the processor reading back what it has just written in parts.
  T& emplace_back() { return *new (bytes_.extend(sizeof(T)).data()) T; }
  void push_back(const T& item) { new (bytes_.extend(sizeof(T)).data()) T(item); }
  void shrink_to(size_t count) { bytes_.shrink_to(count * sizeof(T)); }
  void clear() { bytes_.clear(); }
  size_t size() const { return bytes_.size() / sizeof(T); }
  bool empty() const { return bytes_.empty(); }

  T* begin() { return reinterpret_cast<T*>(bytes_.data()); }
  T* end() { return begin() + size(); }
  const T* begin() const { return reinterpret_cast<const T*>(bytes_.data()); }
  const T* end() const { return begin() + size(); }
  T& operator[](size_t i) { return begin()[i]; }
  const T& operator[](size_t i) const { return begin()[i]; }
  T& back() { return end()[-1]; }
  const T& back() const { return end()[-1]; }

 private:
  Buffer bytes_;
};

}  // namespace trnkit
