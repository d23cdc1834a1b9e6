// The system tables that describe user tables: their object ids, and where their rows keep each
// column. These places are the same in every version; later versions only append columns. A name
// is the first variable column, in UTF-16.
#pragma once

#include <array>

#include "base/bytes.hpp"
#include "format/ids.hpp"

namespace trnkit::sys {

namespace allocunits {
inline constexpr ObjectId kObject{7};
inline constexpr Field<AllocationUnitId> kId{4};
inline constexpr Field<u8> kType{12};
inline constexpr Field<RowsetId> kOwner{13};
inline constexpr Field<u32> kStatus{21};
inline constexpr Field<u16> kFilegroup{25};
inline constexpr Field<PageId> kFirstPage{27};  // often stale
inline constexpr Field<PageId> kRootPage{33};
inline constexpr Field<PageId> kFirstIam{39};

inline constexpr u8 kInRow = 1;
inline constexpr u8 kLargeValues = 2;
inline constexpr u8 kRowOverflow = 3;
}  // namespace allocunits

namespace rowsets {
inline constexpr ObjectId kObject{5};
inline constexpr Field<RowsetId> kId{4};
inline constexpr Field<u8> kOwnerType{12};
inline constexpr Field<ObjectId> kTable{13};
inline constexpr Field<i32> kIndex{17};
inline constexpr Field<i32> kPartition{21};
inline constexpr Field<u32> kStatus{25};
inline constexpr Field<i64> kRowCount{31};
inline constexpr Field<u8> kCompression{39};  // from 2008

inline constexpr u8 kOwnedByIndex = 1;
inline constexpr u32 kBeingBuilt = 0x2000;
inline constexpr u8 kPageCompression = 2;  // higher levels are columnstore
}  // namespace rowsets

// From 2008.
namespace rscols {
inline constexpr ObjectId kObject{3};
inline constexpr Field<RowsetId> kRowset{4};
inline constexpr Field<i32> kColumn{12};
inline constexpr Field<i32> kPhysicalColumn{16};
inline constexpr Field<u32> kCollation{32};
inline constexpr Field<i16> kKeyOrdinal{36};
inline constexpr Field<u32> kStatus{40};
inline constexpr Field<i16> kOffset{44};
inline constexpr Field<u16> kNullBit{48};
inline constexpr Field<u8> kBitPosition{52};

inline constexpr u32 kDropped = 0x2;
inline constexpr u32 kUniquifier = 0x10;
inline constexpr u32 kNotNull = 0x80;
inline constexpr u32 kSparse = 0x100;
inline constexpr u32 kHasStoredDefault = 0x200;
}  // namespace rscols

// In 2005, these two take the place of sysrscols.
namespace rowsetcolumns {
inline constexpr ObjectId kObject{4};
inline constexpr Field<RowsetId> kRowset{4};
inline constexpr Field<i32> kColumn{12};
inline constexpr Field<i32> kPhysicalColumn{16};
inline constexpr Field<u32> kStatus{20};

inline constexpr u32 kDropped = 0x2;
}  // namespace rowsetcolumns

namespace hobtcolumns {
inline constexpr ObjectId kObject{13};
inline constexpr Field<RowsetId> kRowset{4};
inline constexpr Field<i32> kPhysicalColumn{12};
inline constexpr Field<i16> kKeyOrdinal{20};
inline constexpr Field<u8> kType{22};
inline constexpr Field<i16> kOffset{31};
inline constexpr Field<u8> kBitPosition{35};
inline constexpr Field<u16> kNullBit{37};
}  // namespace hobtcolumns

namespace schobjs {
inline constexpr ObjectId kObject{34};
inline constexpr Field<ObjectId> kId{4};
inline constexpr Field<i32> kSchema{8};
inline constexpr Field<u32> kStatus{13};
inline constexpr Field<std::array<char, 2>> kType{17};
inline constexpr Field<ObjectId> kParent{19};
inline constexpr Field<u32> kStatus2{44};  // from 2012

inline constexpr std::array<char, 2> kUserTable{'U', ' '};
inline constexpr std::array<char, 2> kForeignKey{'F', ' '};
inline constexpr u32 kShippedByMicrosoft = 0x1;
inline constexpr int kUpdateActionShift = 12;  // of a foreign key: two bits each
inline constexpr int kDeleteActionShift = 14;
inline constexpr u32 kMemoryOptimized = 0x8;  // in kStatus2
}  // namespace schobjs

namespace colpars {
inline constexpr ObjectId kObject{41};
inline constexpr Field<ObjectId> kTable{4};
inline constexpr Field<i16> kNumber{8};
inline constexpr Field<i32> kColumn{10};
inline constexpr Field<u8> kType{14};
inline constexpr Field<i32> kUserType{15};
inline constexpr Field<i16> kLength{19};
inline constexpr Field<u8> kPrecision{21};
inline constexpr Field<u8> kScale{22};
inline constexpr Field<u32> kCollation{23};
inline constexpr Field<u32> kStatus{27};
inline constexpr Field<ObjectId> kDefault{37};

inline constexpr u32 kNotNull = 0x1;
inline constexpr u32 kAnsiPadded = 0x2;
inline constexpr u32 kIdentity = 0x4;
inline constexpr u32 kComputed = 0x10;
inline constexpr u32 kFilestream = 0x20;
inline constexpr u32 kSparse = 0x1000000;
inline constexpr u32 kColumnSet = 0x2000000;
inline constexpr u32 kPeriod = 0x30000000;

inline constexpr i32 kHierarchyidType = 128;
inline constexpr i32 kGeometryType = 129;
inline constexpr i32 kGeographyType = 130;
inline constexpr i32 kVectorType = 255;
inline constexpr i32 kFirstAliasType = 256;
}  // namespace colpars

namespace idxstats {
inline constexpr ObjectId kObject{54};
inline constexpr Field<ObjectId> kTable{4};
inline constexpr Field<i32> kIndex{8};
inline constexpr Field<u32> kStatus{12};
inline constexpr Field<u8> kType{21};
inline constexpr Field<RowsetId> kRowset{31};

inline constexpr u32 kIsIndex = 0x1;
inline constexpr u32 kUnique = 0x8;
inline constexpr u32 kPrimaryKey = 0x20;
inline constexpr u32 kDisabled = 0x80;
inline constexpr u32 kHypothetical = 0x100;
inline constexpr u32 kFiltered = 0x20000;

inline constexpr u8 kClustered = 1;
inline constexpr u8 kNonclustered = 2;
inline constexpr u8 kClusteredColumnstore = 5;
inline constexpr u8 kHash = 7;
}  // namespace idxstats

namespace iscols {
inline constexpr ObjectId kObject{55};
inline constexpr Field<ObjectId> kTable{4};
inline constexpr Field<i32> kIndex{8};
inline constexpr Field<i32> kSubId{12};
inline constexpr Field<u32> kStatus{16};
inline constexpr Field<i32> kColumn{20};
inline constexpr Field<u8> kKeyOrdinal{24};

inline constexpr u32 kIndexColumn = 0x2;
inline constexpr u32 kDescending = 0x4;
}  // namespace iscols

namespace clsobjs {
inline constexpr ObjectId kObject{64};
inline constexpr Field<u8> kClass{4};
inline constexpr Field<i32> kId{5};

inline constexpr u8 kSchemaClass = 50;
}  // namespace clsobjs

namespace scalartypes {
inline constexpr ObjectId kObject{50};
inline constexpr Field<i32> kId{4};
}  // namespace scalartypes

// The second variable column is the SID. The third is a password, which nothing may read.
namespace owners {
inline constexpr ObjectId kObject{27};
inline constexpr Field<i32> kId{4};
}  // namespace owners

// The variable columns of these two are a sql_variant and a varbinary(max).
namespace objvalues {
inline constexpr ObjectId kObject{60};
inline constexpr Field<u8> kClass{4};
inline constexpr Field<ObjectId> kOwner{5};
inline constexpr Field<i32> kSubId{9};
inline constexpr Field<i32> kNumber{13};

inline constexpr u8 kDefinitionClass = 1;
inline constexpr u8 kMaskClass = 120;
inline constexpr u8 kEncryptionClass = 115;
}  // namespace objvalues

namespace seobjvalues {
inline constexpr ObjectId kObject{9};
inline constexpr Field<u8> kClass{4};
inline constexpr Field<RowsetId> kRowset{5};
inline constexpr Field<i64> kPhysicalColumn{13};
inline constexpr Field<i32> kNumber{21};

inline constexpr u8 kStoredDefaultClass = 1;
}  // namespace seobjvalues

namespace singleobjrefs {
inline constexpr ObjectId kObject{74};
inline constexpr Field<u8> kClass{4};
inline constexpr Field<ObjectId> kDependent{5};
inline constexpr Field<i32> kDependentSubId{9};
inline constexpr Field<ObjectId> kReferenced{13};
inline constexpr Field<i32> kReferencedSubId{17};

// For a foreign key: the table that it refers to, and its columns on either side.
inline constexpr u8 kReferencedTableClass = 27;
inline constexpr u8 kOwnColumnClass = 28;
inline constexpr u8 kReferencedColumnClass = 29;
}  // namespace singleobjrefs

}  // namespace trnkit::sys
