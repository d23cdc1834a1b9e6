#pragma once

#include "backupreader/input_file.hpp"

namespace trnkit {

// The VLFs of an .ldf that hold log, active or not, by rising sequence number.
std::vector<LogSegment> read_vlfs(const InputFilePtr& file);

// Whether the log has a record at this LSN, and it begins a checkpoint.
bool holds_checkpoint(const std::vector<LogSegment>& log, Lsn lsn);

// Whether the log has the block of an LSN, but not intact.
bool is_damaged_at(const std::vector<LogSegment>& log, Lsn lsn);

}  // namespace trnkit
