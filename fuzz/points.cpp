// Points, transaction ids and times as users type them. An LSN that parses must print and parse
// back to itself.
#include "fuzz/harness.hpp"
#include "lsn/point.hpp"
#include "lsn/spelling.hpp"

using namespace trnkit;

extern "C" int LLVMFuzzerTestOneInput(const u8* data, size_t size) {
  const std::string_view text = ByteView(data, size).chars();
  fuzz::attempt([&] { parse_point(text); });
  fuzz::attempt([&] { parse_transaction_id(text); });
  fuzz::attempt([&] { to_string(parse_time(text)); });
  fuzz::attempt([&] {
    if (const Lsn lsn = parse_lsn(text); try_parse_lsn(to_string(lsn)) != lsn) {
      __builtin_trap();
    }
  });
  return 0;
}
