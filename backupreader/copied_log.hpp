#pragma once

#include "backupreader/backup_file.hpp"

namespace trnkit {

// The bytes of one copied VLF, given each stripe's share of it in the order of the stripes.
std::shared_ptr<const ByteSource> open_copied_log(const std::vector<const CopiedVlf*>& shares);

// The same where shares may be missing or cut short. Reading what they lack throws InputError.
std::shared_ptr<const ByteSource> open_remaining_log(const std::vector<const CopiedVlf*>& shares,
                                                     bool is_striped);

}  // namespace trnkit
