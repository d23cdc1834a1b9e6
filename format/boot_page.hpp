// The boot page has one record, right after the page header. Offsets are within that record.
#pragma once

#include <array>

#include "format/page.hpp"

namespace trnkit {

using Guid = std::array<u8, 16>;

namespace boot {

inline constexpr PageId kPage{1, 9};
inline constexpr Field<u16> kVersion{4};
inline constexpr Field<u16> kCreatedByVersion{6};
inline constexpr size_t kNameOffset = 52;  // UTF-16
inline constexpr size_t kMostNameBytes = 256;
inline constexpr Field<u32> kNameBytes{308};
inline constexpr Field<u16> kDatabaseId{312};
inline constexpr Field<Lsn> kDatabaseBackupLsn{336};
inline constexpr Field<Lsn> kCheckpointLsn{348};
inline constexpr Field<u32> kCollation{392};
inline constexpr Field<Guid> kFamily{408};
inline constexpr Field<Guid> kRecoveryFork{456};
inline constexpr Field<Lsn> kForkStart{472};  // these two lie as in a backup's header
inline constexpr Field<Guid> kParentFork{484};
inline constexpr Field<PageId> kFirstAllocationUnitsPage{516};

inline constexpr u16 kOldestVersion = 600;  // SQL Server 2000 has another catalog altogether

}  // namespace boot
}  // namespace trnkit
