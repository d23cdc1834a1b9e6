#include "apply/encoders/plain_ascii.hpp"

#include <optional>
#include <vector>

#include <gtest/gtest.h>

namespace trnkit {
namespace {

constexpr size_t kLongestPlainText = 50;

// Buffers of the exact size let the sanitizers see a byte too many.
template <class Unit>
std::optional<std::string> plain_copy_of(const std::vector<Unit>& units) {
  std::vector<char> out(units.size());
  const auto* bytes = reinterpret_cast<const u8*>(units.data());
  if (!PlainAsciiCopy<Unit>::copy(out.data(), bytes, units.size())) {
    return std::nullopt;
  }
  return std::string(out.begin(), out.end());
}

template <class Unit>
void check_every_place(const std::vector<Unit>& specials) {
  std::string text;
  for (; text.size() <= kLongestPlainText; text += static_cast<char>('#' + text.size())) {
    const std::vector<Unit> units(text.begin(), text.end());
    ASSERT_EQ(plain_copy_of(units), text);
    for (size_t place = 0; place < units.size(); ++place) {
      for (const Unit special : specials) {
        std::vector<Unit> spoiled = units;
        spoiled[place] = special;
        ASSERT_EQ(plain_copy_of(spoiled), std::nullopt) << text.size() << " " << place;
      }
    }
  }
}

TEST(PlainAscii, CopiesNarrowTextOfAnyLengthUnlessACharacterIsSpecial) {
  check_every_place<u8>({0, 0x1f, '"', '\\', 0x80, 0xff});
}

TEST(PlainAscii, CopiesWideTextOfAnyLengthUnlessACharacterIsSpecial) {
  check_every_place<u16>({0, 0x1f, '"', '\\', 0x80, 0xff, 0x141, 0x4141, 0x8041});
}

}  // namespace
}  // namespace trnkit
