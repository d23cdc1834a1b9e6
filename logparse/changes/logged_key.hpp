#pragma once

#include "base/buffer.hpp"
#include "logparse/catalog/table_version.hpp"

namespace trnkit {

// An update logs its row's clustering key as an index record. This appends the key's columns as
// attachments, which is all that can be said of a row whose page is unknown. Appends nothing for a
// key that it cannot read.
void attach_logged_key(const Rowset& rowset, ByteView key, Buffer& out);

}  // namespace trnkit
