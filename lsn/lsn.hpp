#pragma once

#include <compare>
#include <string>

#include <fmt/core.h>

#include "base/bytes.hpp"

namespace trnkit {

// The address of a log record: its VLF's sequence number, its block's offset in that VLF in
// sectors, and its slot in the block, from 1. All zero means none.
struct Lsn {
  u32 vlf = 0;
  u32 block = 0;
  u16 slot = 0;

  static constexpr size_t kTextSize = 22;
  static constexpr Lsn max() { return {~u32{0}, ~u32{0}, 0xffff}; }

  constexpr bool is_null() const { return *this == Lsn{}; }

  // The least LSN above this one, which turns an included end into an excluded one.
  constexpr Lsn successor() const {
    if (slot != 0xffff) {
      return {vlf, block, static_cast<u16>(slot + 1)};
    }
    return *this == max() ? max() : Lsn{vlf + (block == ~u32{0} ? 1 : 0), block + 1, 0};
  }

  friend constexpr auto operator<=>(const Lsn&, const Lsn&) = default;
};

// A transaction's 48-bit id. Zero means outside any transaction.
enum class TransactionId : u64 {};
inline constexpr size_t kTransactionIdTextSize = 13;

// These write "0000002b:000001f8:0011" and "0000:000004d2", and return the end.
char* write_text(char* out, Lsn lsn);
char* write_text(char* out, TransactionId id);
std::string to_string(Lsn lsn);
std::string to_string(TransactionId id);

template <>
struct Wire<Lsn> {
  static constexpr size_t kSize = 10;
  static Lsn load(const u8* at) {
    return {Wire<u32>::load(at), Wire<u32>::load(at + 4), Wire<u16>::load(at + 8)};
  }
  static void store(u8* at, Lsn lsn) { std::memcpy(at, &lsn, kSize); }
};

template <>
struct Wire<TransactionId> {
  static constexpr size_t kSize = 6;
  static TransactionId load(const u8* at) {
    return TransactionId{Wire<u32>::load(at) | u64{Wire<u16>::load(at + 4)} << 32};
  }
  static void store(u8* at, TransactionId id) { std::memcpy(at, &id, kSize); }
};

// Lets fmt print any type of ours that has a to_string.
template <class T>
struct FormatWithToString {
  constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  auto format(const T& value, fmt::format_context& context) const {
    // Not format_to: Clang and GCC name its instance in the fmt library differently.
    auto out = context.out();
    for (const char letter : to_string(value)) {
      *out++ = letter;
    }
    return out;
  }
};

}  // namespace trnkit

template <>
struct fmt::formatter<trnkit::Lsn> : trnkit::FormatWithToString<trnkit::Lsn> {};
template <>
struct fmt::formatter<trnkit::TransactionId> : trnkit::FormatWithToString<trnkit::TransactionId> {};
