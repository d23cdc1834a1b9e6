// A native backup is Microsoft Tape Format: descriptor blocks, each followed by streams that end
// with SPAD. A filemark (SFMB) has no streams and is one device block long.
//
//   TAPE SFMB { SSET VOLB MSCI MSDA* MSTL+ MSLS SFMB ESET ESET SFMB }    braces: one backup set
//
// MSCI and MSLS hold the header records as known at the start and at the end, MSDA one pass over
// the data files, and MSTL a part of one VLF. Fields that are not named here are not understood,
// or not needed.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "format/boot_page.hpp"
#include "lsn/lsn.hpp"
#include "lsn/time.hpp"

namespace trnkit::mtf {

// The four letters that name a block, stream or record.
enum class Tag : u32 {};
constexpr Tag tag(std::string_view name) {
  return Tag{static_cast<u32>(name[0] | name[1] << 8 | name[2] << 16 | name[3] << 24)};
}
inline constexpr Field<Tag> kTag{0};

// UTF-16 text, at an offset from the start of the enclosing block or record.
struct Text {
  u16 bytes = 0;
  u16 offset = 0;
};

// The server's wall clock as one big-endian number: year 14 bits, month 4, day 5, hour 5,
// minute 6, second 6.
using Date = std::array<u8, 5>;
std::optional<LogTime> decode_date(const Date& date);  // nothing if it is no date
Date encode_date(LogTime time);                        // drops fractions of a second

// The XOR of a header's 16-bit words. With its checksum in place, that is zero.
inline u16 header_sum(ByteView header) {
  u16 sum = 0;
  for (size_t at = 0; at < header.size(); at += 2) {
    sum ^= header.get<u16>(at);
  }
  return sum;
}

namespace block {
inline constexpr Tag kTape = tag("TAPE");
inline constexpr Tag kFilemark = tag("SFMB");
inline constexpr Tag kSetStart = tag("SSET");
inline constexpr Tag kVolume = tag("VOLB");
inline constexpr Tag kFirstHeader = tag("MSCI");
inline constexpr Tag kData = tag("MSDA");
inline constexpr Tag kLog = tag("MSTL");
inline constexpr Tag kLastHeader = tag("MSLS");
inline constexpr Tag kSetEnd = tag("ESET");

inline constexpr size_t kHeaderSize = 52;
inline constexpr size_t kAlignment = 1024;  // of SSET to MSLS, counted from the SSET
inline constexpr Field<u32> kAttributes{4};
inline constexpr Field<u16> kFirstStream{8};
inline constexpr Field<u64> kAddress{20};  // from the SSET, in units of kAlignment
inline constexpr Field<u32> kCounter{36};
inline constexpr Field<Text> kExtraData{44};
inline constexpr Field<u16> kChecksum{50};
}  // namespace block

namespace stream {
inline constexpr Tag kStripe = tag("RAID");
inline constexpr Tag kRecords = tag("MQCI");
inline constexpr Tag kExtents = tag("MQDA");
inline constexpr Tag kLogBytes = tag("MQTL");
inline constexpr Tag kPayloadSum = tag("CSUM");  // sector_checksum of the payload before it
inline constexpr Tag kPayloadPad = tag("APAD");  // puts the next payload on a sector boundary
inline constexpr Tag kEndPad = tag("SPAD");

inline constexpr size_t kHeaderSize = 22;
inline constexpr size_t kAlignment = 4;
inline constexpr size_t kLeadBytes = 2;  // zeros before the payload of MQDA and MQTL
inline constexpr Field<u16> kAttributes{6};
inline constexpr Field<u64> kLength{8};
inline constexpr Field<u16> kEncryption{16};
inline constexpr Field<u16> kCompression{18};
inline constexpr Field<u16> kChecksum{20};

inline constexpr u16 kPiece = 0x02;
inline constexpr u16 kLastPiece = 0x04;
inline constexpr u16 kIsPayloadPad = 0x80;
inline constexpr u16 kSumFollows = 0x100;
}  // namespace stream

namespace tape {
inline constexpr Field<u16> kDeviceBlockSectors{64};
inline constexpr Field<Text> kSoftware{80};
inline constexpr std::string_view kServerSoftware = "Microsoft SQL Server";
}  // namespace tape

// Each filemark lists the file offsets of the earlier ones, newest first.
namespace filemark {
inline constexpr Field<u32> kCapacity{52};
inline constexpr Field<u32> kCount{56};
inline constexpr Field<u32> kListOffset{60};
constexpr Field<u64> entry(size_t i) { return {72 + 8 * i}; }
inline constexpr u32 kFollowsSeekIndex = 0x40000;  // in block::kAttributes
}  // namespace filemark

// The RAID stream of the TAPE block.
namespace stripe {
inline constexpr size_t kSize = 32;
inline constexpr Field<Guid> kMediaSet{0};
inline constexpr Field<u32> kSignature{16};
inline constexpr Field<u16> kCount{20};
inline constexpr Field<u8> kMirrorCount{22};
inline constexpr Field<u16> kNumber{24};  // from 1
inline constexpr Field<u32> kUnit{28};
inline constexpr u32 kSignatureValue = 0xf00000ad;
}  // namespace stripe

namespace sset {
inline constexpr Field<u32> kAttributes{52};
inline constexpr Field<u16> kPosition{62};
inline constexpr Field<Text> kName{64};
inline constexpr Field<Text> kUser{76};
inline constexpr Field<Date> kStarted{88};
inline constexpr Field<u8> kMajorVersion{93};
inline constexpr Field<u8> kMinorVersion{94};
inline constexpr Field<i8> kZone{95};  // local time minus UTC, in quarter hours
inline constexpr Field<Guid> kId{100};

inline constexpr u32 kFullOrLog = 0x4;
inline constexpr u32 kDifferential = 0x8;
}  // namespace sset

namespace volb {
inline constexpr Field<Text> kMachine{64};
}  // namespace volb

// An MQCI stream is a run of records, unaligned: one SCIN, then SFGI and SFIN records.
namespace header_record {
inline constexpr Tag kSet = tag("SCIN");
inline constexpr Tag kFilegroup = tag("SFGI");
inline constexpr Tag kFile = tag("SFIN");
inline constexpr Field<u32> kLength{4};  // of the whole record
}  // namespace header_record

namespace scin {
inline constexpr size_t kFixedSize = 400;  // from 2012 on; the texts follow
inline constexpr Field<u32> kFlags{8};
inline constexpr Field<u32> kDataFiles{12};
inline constexpr Field<u32> kLogFiles{16};
inline constexpr Field<u16> kBuild{24};
inline constexpr Field<u8> kMinorVersion{26};
inline constexpr Field<u8> kMajorVersion{27};
inline constexpr Field<Lsn> kFirstLsn{32};
inline constexpr Field<Lsn> kLastLsn{42};  // excluded
inline constexpr Field<Lsn> kCheckpointLsn{52};
inline constexpr Field<Lsn> kDatabaseBackupLsn{62};
inline constexpr Field<Date> kCreated{72};
inline constexpr Field<Date> kStarted{77};
inline constexpr Field<Date> kFinished{82};
inline constexpr Field<char> kType{87};
inline constexpr Field<u8> kCompatibilityLevel{91};
inline constexpr Field<u16> kDatabaseId{92};
inline constexpr Field<u16> kDatabaseVersion{94};
inline constexpr Field<u64> kBackupSize{96};
inline constexpr Field<Text> kDatabase{104};
inline constexpr Field<Text> kServer{108};
inline constexpr Field<Guid> kBinding{124};
inline constexpr Field<Lsn> kForkLastLsn{144};  // equals kLastLsn
inline constexpr Field<Guid> kFork{156};
inline constexpr Field<Lsn> kForkStart{172};
inline constexpr Field<Guid> kParentFork{184};
inline constexpr Field<Guid> kLastFull{200};
inline constexpr Field<u32> kCollation{216};
inline constexpr Field<u8> kSortId{220};
inline constexpr Field<Guid> kFamily{224};
inline constexpr Field<u32> kMaxTransferSize{240};
inline constexpr Field<u32> kStatus{244};
inline constexpr Field<Lsn> kDifferentialBaseLsn{260};
inline constexpr Field<Guid> kDifferentialBase{272};

// In kType. File and partial backups have other letters.
inline constexpr char kFull = 'D';
inline constexpr char kDifferential = 'I';
inline constexpr char kLog = 'L';

// In kFlags.
inline constexpr u32 kHasBulkLoggedData = 0x1;
inline constexpr u32 kIsSnapshot = 0x2;
inline constexpr u32 kHasChecksums = 0x10;
inline constexpr u32 kIsDamaged = 0x20;
inline constexpr u32 kAlwaysSet = 0x200;
inline constexpr u32 kIsCopyOnly = 0x400;
inline constexpr u32 kIsDifferential = 0x800;

// In kStatus. SIMPLE wins if both are set.
inline constexpr u32 kBulkLoggedRecovery = 0x4;
inline constexpr u32 kSimpleRecovery = 0x8;
}  // namespace scin

namespace sfgi {
inline constexpr Field<u16> kId{12};
inline constexpr Field<Text> kName{16};
}  // namespace sfgi

namespace sfin {
inline constexpr Field<u32> kFlags{8};
inline constexpr Field<u32> kPageSize{16};
inline constexpr Field<u32> kFileId{20};
inline constexpr Field<u32> kPagesWritten{24};  // MSCI: in the first pass
inline constexpr Field<u32> kType{28};
inline constexpr Field<u32> kSectorSize{32};
inline constexpr Field<u16> kFilegroup{36};
inline constexpr Field<u64> kSize{40};
inline constexpr Field<Text> kLogicalName{48};
inline constexpr Field<Text> kPhysicalName{52};
inline constexpr Field<u64> kBytesWritten{250};
inline constexpr Field<u32> kThumbprintSize{452};  // starts the key record of a TDE database

inline constexpr u32 kRemoved = 0x20;  // in kFlags
inline constexpr u32 kDataFile = 1;
inline constexpr u32 kLogFile = 2;
inline constexpr u32 kSha1Size = 20;
}  // namespace sfin

// The MQTL payload is a copy of the log file's bytes [kStart, kEnd), filled up with zeros to whole
// transfer units. A VLF that is not in use has a block too, with sequence number 0.
namespace mstl {
inline constexpr Field<u32> kUnit{56};
inline constexpr Field<u64> kStart{60};
inline constexpr Field<u64> kEnd{68};
inline constexpr Field<u32> kFileId{76};
inline constexpr Field<Text> kVlfDescription{80};
inline constexpr u16 kUsualVlfDescription = 92;

// Within the description.
inline constexpr size_t kVlfDescriptionSize = 36;
inline constexpr Field<u32> kVlfSequence{0};
inline constexpr Field<u64> kVlfSize{4};
inline constexpr Field<u64> kVlfOffset{12};
inline constexpr Field<u16> kVlfFileId{20};
inline constexpr Field<u8> kVlfParity{22};
inline constexpr Field<u16> kVlfVersion{34};
}  // namespace mstl

// An MQDA payload is filled up to a multiple of MAXTRANSFERSIZE with extents of such pages.
inline constexpr auto kFillerPage = static_cast<PageType>(101);

}  // namespace trnkit::mtf
