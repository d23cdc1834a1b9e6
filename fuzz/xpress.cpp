#include "backupreader/xpress.hpp"

#include "fuzz/harness.hpp"

using namespace trnkit;

// Two bytes give the output's size. Unless it is odd, the code table is supplied, since a random
// one is seldom valid.
extern "C" int LLVMFuzzerTestOneInput(const u8* data, size_t size) {
  fuzz::attempt([&] {
    const ByteView input(data, size);
    std::vector<u8> out(input.get<u16>(0) + 1);
    std::vector<u8> in(out.size() % 2 == 0 ? 256 : 0, 0x99);
    in.insert(in.end(), input.begin() + 2, input.end());
    decode_xpress(in, out);
  });
  return 0;
}
