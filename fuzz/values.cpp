// Values of the types that have a structure of their own. The first byte chooses the type.
#include <array>

#include "fuzz/harness.hpp"
#include "logparse/rows/value.hpp"

using namespace trnkit;

extern "C" int LLVMFuzzerTestOneInput(const u8* data, size_t size) {
  using enum SqlType;
  static constexpr std::array kTypes{xml,         geometry, geography, hierarchyid,
                                     sql_variant, vector,   nvarchar,  json};
  if (size == 0) {
    return 0;
  }
  const ColumnType type{kTypes[data[0] % kTypes.size()], ColumnType::kMax};
  const ByteView bytes = ByteView(data, size).from(1);
  Buffer out;
  fuzz::attempt([&] { append_text(out, type, bytes); });
  fuzz::attempt([&] { append_key_part(out, type, bytes); });
  if (type.id == geometry || type.id == geography) {
    fuzz::attempt([&] { append_ewkb(out, type, bytes); });
  }
  return 0;
}
