// The pieces of JSON text.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "base/buffer.hpp"
#include "base/json.hpp"

namespace trnkit {

// Text that is rendered once and copied often, in whole blocks to avoid a call to memcpy.
class Literal {
 public:
  static constexpr size_t kBlock = 32;

  explicit Literal(std::string_view text = "") : size_(text.size()), padded_(text) {
    padded_.resize(size_ + kBlock);
    padded_.copy(first_block_.data(), kBlock);
  }

  std::string_view text() const { return {padded_.data(), size_}; }
  size_t space() const { return padded_.size(); }

  // Needs space() bytes, and returns the end of the text.
  char* write(char* out) const {
    const size_t size = size_;
    std::memcpy(out, first_block_.data(), kBlock);
    if (size > kBlock) [[unlikely]] {
      const char* const source = padded_.data();
      for (size_t done = kBlock; done < size; done += kBlock) {
        std::memcpy(out + done, source + done, kBlock);
      }
    }
    return out + size;
  }

 private:
  size_t size_;
  std::array<char, kBlock> first_block_{};
  std::string padded_;
};

template <size_t N>
char* write_literal(char* out, const char (&text)[N]) {
  std::memcpy(out, text, N - 1);
  return out + N - 1;
}

// UTF-8 text as a JSON string, with its quotes.
void append_json_string(Buffer& out, std::string_view text);

// Joins `render(item)` for each item into a JSON array.
template <class Range, class Render>
std::string json_array(const Range& items, Render render) {
  std::string text = "[";
  for (const auto& item : items) {
    text += text.size() == 1 ? "" : ",";
    text += render(item);
  }
  return text + "]";
}

}  // namespace trnkit
