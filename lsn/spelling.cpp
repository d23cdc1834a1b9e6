#include "lsn/spelling.hpp"

#include <algorithm>
#include <charconv>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "base/error.hpp"

namespace trnkit {
namespace {

// In the numeric spelling, the block has ten digits and the slot five.
constexpr size_t kBlockDigits = 10;
constexpr size_t kSlotDigits = 5;

bool is_number(std::string_view text, int base) {
  return !text.empty() &&
         std::ranges::all_of(text, base == 16 ? absl::ascii_isxdigit : absl::ascii_isdigit);
}

template <class T>
T part_of(std::string_view digits, int base, std::string_view what) {
  T value = 0;
  if (std::from_chars(digits.begin(), digits.end(), value, base).ec != std::errc()) {
    throw UsageError("{} is too large for {}", digits, what);
  }
  return value;
}

std::optional<Lsn> lsn_of_parts(std::string_view vlf, std::string_view block, std::string_view slot,
                                int base) {
  if (!is_number(vlf, base) || !is_number(block, base) || !is_number(slot, base)) {
    return std::nullopt;
  }
  return Lsn{part_of<u32>(vlf, base, "an LSN's VLF"), part_of<u32>(block, base, "an LSN's block"),
             part_of<u16>(slot, base, "an LSN's slot")};
}

std::optional<Lsn> lsn_of_number(std::string_view digits, bool hex) {
  if (hex) {
    return digits.size() == 2 * Wire<Lsn>::kSize
               ? lsn_of_parts(digits.substr(0, 8), digits.substr(8, 8), digits.substr(16), 16)
               : std::nullopt;
  }
  if (digits.size() <= kBlockDigits + kSlotDigits) {
    return std::nullopt;
  }
  const size_t block = digits.size() - kBlockDigits - kSlotDigits;
  return lsn_of_parts(digits.substr(0, block), digits.substr(block, kBlockDigits),
                      digits.substr(block + kBlockDigits), 10);
}

bool drop_prefix(std::string& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  text.erase(0, found ? prefix.size() : 0);
  return found;
}

}  // namespace

std::string to_numeric(Lsn lsn) {
  return fmt::format("{}{:0{}}{:0{}}", lsn.vlf, lsn.block, kBlockDigits, lsn.slot, kSlotDigits);
}

std::string to_binary(Lsn lsn) {
  return fmt::format("0x{:08X}{:08X}{:04X}", lsn.vlf, lsn.block, lsn.slot);
}

std::string to_decimal_triple(Lsn lsn) {
  return fmt::format("{}:{}:{}", lsn.vlf, lsn.block, lsn.slot);
}

std::string_view unwrap_pasted(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  text = text.substr(0, text.find_last_not_of(kSpace) + 1);
  for (const std::string_view opening : {"N'", "'", "\""}) {
    if (text.size() > opening.size() && text.starts_with(opening) &&
        text.back() == opening.back()) {
      return text.substr(opening.size(), text.size() - opening.size() - 1);
    }
  }
  return text;
}

std::optional<Lsn> try_parse_lsn(std::string_view text) {
  std::string bare = absl::AsciiStrToLower(std::string(unwrap_pasted(text)));
  if (bare.ends_with(')') && drop_prefix(bare, "(")) {
    bare.pop_back();
  }
  drop_prefix(bare, "lsn:");
  const bool hex = drop_prefix(bare, "0x");
  const std::vector<std::string> parts = absl::StrSplit(bare, ':');
  if (parts.size() == 1) {
    return lsn_of_number(bare, hex);
  }
  if (parts.size() != 3) {
    return std::nullopt;
  }
  const bool padded = parts[0].size() == 8 && parts[1].size() == 8 && parts[2].size() == 4;
  return lsn_of_parts(parts[0], parts[1], parts[2], hex || padded ? 16 : 10);
}

Lsn parse_lsn(std::string_view text) {
  if (const std::optional<Lsn> lsn = try_parse_lsn(text)) {
    return *lsn;
  }
  throw UsageError(
      "'{}' is not an LSN; write one like 0000002b:000001f8:0011, 0x2b:1f8:11, 43:504:17, "
      "43000000050400017 or 0x0000002B000001F80011",
      text);
}

TransactionId parse_transaction_id(std::string_view text) {
  const std::vector<std::string> parts = absl::StrSplit(std::string(unwrap_pasted(text)), ':');
  if (parts.size() != 2 || !is_number(parts[0], 16) || !is_number(parts[1], 16)) {
    throw UsageError("'{}' is not a transaction id; write one like 0000:000004d2", text);
  }
  return TransactionId{u64{part_of<u16>(parts[0], 16, "a transaction id")} << 32 |
                       part_of<u32>(parts[1], 16, "a transaction id")};
}

}  // namespace trnkit
