#pragma once

#include "backupreader/backup_set.hpp"

namespace trnkit {

// The pages of a full backup, overlaid by those of a differential if there is one. Nothing is read
// before the first page is.
std::shared_ptr<const Base> open_backup_base(const BackupSet& full, const BackupSet* differential);

}  // namespace trnkit
