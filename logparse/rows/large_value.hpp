// Values that lie off the row, as trees of fragments.
#pragma once

#include <functional>

#include "base/buffer.hpp"
#include "format/ids.hpp"

namespace trnkit {

// Gives the record of a fragment, or throws InputError. The view lasts until the next call.
using FragmentSource = std::function<ByteView(Rid)>;

// Appends the value that a row's pointer leads to. False if that value is NULL. Stops early, at a
// fragment's end, once `enough` bytes are appended.
bool read_large_value(ByteView pointer, const FragmentSource& fragments, Buffer& out,
                      size_t enough = ~size_t{0});

// The id that every fragment of a value repeats, from the row's pointer or from a fragment.
u64 blob_id_of_pointer(ByteView pointer);
u64 blob_id_of_fragment(ByteView fragment);

}  // namespace trnkit
