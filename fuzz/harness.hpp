// A parser may refuse its input with an Error. Anything else that goes wrong is a finding.
#pragma once

#include <algorithm>
#include <vector>

#include "base/bytes.hpp"
#include "base/error.hpp"

namespace trnkit::fuzz {

template <class Parse>
void attempt(Parse parse) {
  try {
    parse();
  } catch (const Error&) {
  }
}

// Whole files are too large to mutate blindly, so some fuzzers read their input as changes to a
// sample: each sets up to four bytes at one of the sample's interesting sites.
struct Patch {
  size_t site;
  size_t offset;
  ByteView bytes;

  void apply(MutableBytes target) const {
    const size_t at = offset % target.size();
    put(target, at, bytes.first(std::min(bytes.size(), target.size() - at)));
  }
};

inline std::vector<Patch> read_patches(ByteView input) {
  constexpr size_t kPatchSize = 9;
  std::vector<Patch> patches;
  for (; input.size() >= kPatchSize; input = input.from(kPatchSize)) {
    patches.push_back({input.get<u16>(0), input.get<u16>(2), input.sub(5, 1 + input[4] % 4)});
  }
  return patches;
}

}  // namespace trnkit::fuzz
