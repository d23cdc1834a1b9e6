#include "base/buffer.hpp"

#include <algorithm>

namespace trnkit {

void Buffer::grow(size_t more) {
  constexpr size_t kLeastCapacity = 256;
  Region larger(std::max({size_ + more, capacity() * 2, kLeastCapacity}));
  put({larger.data(), larger.size()}, 0, view());
  region_ = std::move(larger);
}

}  // namespace trnkit
