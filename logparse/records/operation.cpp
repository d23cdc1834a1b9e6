#include "logparse/records/operation.hpp"

#include <array>
#include <initializer_list>
#include <utility>

#include <fmt/core.h>

namespace trnkit {
namespace {

using Names = std::array<std::string, 256>;

Names name_all_codes(const char* prefix, std::initializer_list<std::pair<u8, const char*>> known) {
  Names names;
  for (size_t code = 0; code < names.size(); ++code) {
    names[code] = fmt::format("{}UNKNOWN_{}", prefix, code);
  }
  for (const auto& [code, name] : known) {
    names[code] = std::string(prefix) + name;
  }
  return names;
}

}  // namespace

const std::string& operation_name(Operation operation) {
  static const Names names = name_all_codes("LOP_", {{1, "FORMAT_PAGE"},
                                                     {2, "INSERT_ROWS"},
                                                     {3, "DELETE_ROWS"},
                                                     {4, "MODIFY_ROW"},
                                                     {5, "MODIFY_HEADER"},
                                                     {6, "MODIFY_COLUMNS"},
                                                     {7, "SET_BITS"},
                                                     {10, "SET_FREE_SPACE"},
                                                     {11, "DELETE_SPLIT"},
                                                     {12, "UNDO_DELETE_SPLIT"},
                                                     {13, "EXPUNGE_ROWS"},
                                                     {16, "FILE_HDR_MODIFY"},
                                                     {17, "CLEAR_GAM_BITS"},
                                                     {18, "COUNT_DELTA"},
                                                     {19, "ROOT_CHANGE"},
                                                     {20, "COMPRESSION_INFO"},
                                                     {21, "ENCRYPT_PAGE"},
                                                     {22, "INSYSXACT"},
                                                     {123, "REVERT_ROW"},
                                                     {124, "RECONFIGURE_VERSION_INFO"},
                                                     {125, "STRIP_VERSION_INFO"},
                                                     {126, "RESET_VERSION_INFO"},
                                                     {128, "BEGIN_XACT"},
                                                     {129, "COMMIT_XACT"},
                                                     {130, "ABORT_XACT"},
                                                     {131, "PREP_XACT"},
                                                     {132, "MARK_SAVEPOINT"},
                                                     {133, "FORGET_XACT"},
                                                     {134, "CREATE_FILE"},
                                                     {135, "DROP_FILE"},
                                                     {136, "FILE_OP"},
                                                     {137, "HOBT_DDL"},
                                                     {138, "IDENT_NEWVAL"},
                                                     {139, "IDENT_SENTVAL"},
                                                     {140, "HOBT_DELTA"},
                                                     {141, "LOCK_XACT"},
                                                     {143, "MIGRATE_LOCKS"},
                                                     {148, "BP_DBVER"},
                                                     {149, "COPY_VERSION_INFO"},
                                                     {150, "BEGIN_CKPT"},
                                                     {152, "XACT_CKPT"},
                                                     {153, "END_CKPT"},
                                                     {154, "BUF_WRITE"},
                                                     {160, "BEGIN_RECOVERY"},
                                                     {161, "END_RECOVERY"},
                                                     {173, "CREATE_INDEX"},
                                                     {174, "DROP_INDEX"},
                                                     {176, "CREATE_ALLOCCHAIN"},
                                                     {180, "CREATE_FTCAT"},
                                                     {181, "DROP_FTCAT"},
                                                     {200, "REPL_COMMAND"},
                                                     {201, "BEGIN_UPDATE"},
                                                     {202, "END_UPDATE"},
                                                     {203, "TEXT_POINTER"},
                                                     {204, "TEXT_INFO_BEGIN"},
                                                     {205, "TEXT_INFO_END"},
                                                     {206, "REPL_NOOP"},
                                                     {207, "TEXT_VALUE"},
                                                     {211, "SHRINK_NOOP"},
                                                     {212, "FILESTREAM_INFO_BEGIN"},
                                                     {213, "FILESTREAM_INFO_END"},
                                                     {214, "BULK_EXT_ALLOCATION"},
                                                     {215, "SECURITY_OP"},
                                                     {216, "PAGE_REENCRYPT"},
                                                     {220, "RANGE_INSERT"},
                                                     {221, "INVALIDATE_CACHE"},
                                                     {230, "HK"},
                                                     {240, "SEREPL_MSG"},
                                                     {241, "AUDIT"},
                                                     {242, "SLOG_CKPT"},
                                                     {244, "CTR_NEST_ABORT"}});
  return names[static_cast<u8>(operation)];
}

const std::string& context_name(Context context) {
  static const Names names = name_all_codes("LCX_", {{0, "NULL"},
                                                     {1, "HEAP"},
                                                     {2, "CLUSTERED"},
                                                     {3, "INDEX_LEAF"},
                                                     {4, "INDEX_INTERIOR"},
                                                     {5, "TEXT_MIX"},
                                                     {6, "TEXT_TREE"},
                                                     {7, "DIAGNOSTICS"},
                                                     {8, "GAM"},
                                                     {9, "SGAM"},
                                                     {10, "IAM"},
                                                     {11, "PFS"},
                                                     {12, "IDENTITY_VALUE"},
                                                     {13, "OBJECT_ID"},
                                                     {14, "NONSYS_SPLIT"},
                                                     {17, "FILE_HEADER"},
                                                     {18, "SCHEMA_VERSION"},
                                                     {19, "MARK_AS_GHOST"},
                                                     {20, "BOOT_PAGE"},
                                                     {21, "SYSCONFIG_PAGE"},
                                                     {22, "CTR_ABORTED"},
                                                     {23, "BOOT_PAGE_CKPT"},
                                                     {24, "DIFF_MAP"},
                                                     {25, "ML_MAP"},
                                                     {26, "REMOVE_VERSION_INFO"},
                                                     {27, "DBCC_FORMATTED"},
                                                     {28, "UNLINKED_REORG_PAGE"},
                                                     {29, "BULK_OPERATION_PAGE"},
                                                     {30, "TRACKED_XDES"},
                                                     {31, "ENCRYPT_UNALLOC_PAGE"},
                                                     {32, "SORT_PAGE"},
                                                     {33, "WORK_FILE_PAGE"},
                                                     {34, "RESTORE_BAD_UNALLOC_PAGE"},
                                                     {35, "OFF_ROW_PVS"},
                                                     {36, "CTR_XACT_CLEANUP"},
                                                     {37, "TRY_TRANSITION_TO_NON_CTR"},
                                                     {38, "CTR_NEST_ABORTED"},
                                                     {39, "CTR_LOG_HOLDUP"},
                                                     {40, "LEDGER_TRANSACTIONS"}});
  return names[static_cast<u8>(context)];
}

}  // namespace trnkit
