#pragma once

#include "base/bytes.hpp"

namespace trnkit {

// Decodes one block of MS-XCA "LZ77+Huffman" that gives exactly `out`, which is at most 64 KiB.
// Throws InputError if it does not.
void decode_xpress(ByteView in, MutableBytes out);

}  // namespace trnkit
