// A log file is a file header page and then VLFs, back to back. Each VLF starts with a header
// area of one page; its log blocks follow. Reuse gives a VLF a new sequence number and flips its
// parity. Nothing says which VLFs are active.
#pragma once

#include "lsn/lsn.hpp"

namespace trnkit::vlf_header {

inline constexpr size_t kAreaSize = 8192;
inline constexpr Field<u8> kSignature{0};
inline constexpr Field<u8> kParity{1};  // 0x40 or 0x80; 0 if never used
inline constexpr Field<u8> kVersion{2};
inline constexpr Field<u32> kSequence{4};  // 0 if never used
inline constexpr Field<u32> kWriteCount{12};
inline constexpr Field<u64> kSize{16};  // with the header area
inline constexpr Field<u64> kOffset{24};
inline constexpr Field<Lsn> kCreated{32};

inline constexpr u8 kSignatureValue = 0xab;
inline constexpr u8 kCurrentVersion = 5;

}  // namespace trnkit::vlf_header
