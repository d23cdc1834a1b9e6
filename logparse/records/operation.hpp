// The operations and contexts of log records. Codes are the same from 2005 to 2025.
#pragma once

#include <string>

#include "base/bytes.hpp"
#include "format/log_block.hpp"

namespace trnkit {

// Only those that some code acts on are listed; operation_name knows more.
enum class Operation : u8 {
  format_page = 1,
  insert_rows = 2,
  delete_rows = 3,
  modify_row = 4,
  modify_header = 5,
  modify_columns = 6,
  set_bits = 7,
  set_free_space = 10,
  delete_split = 11,
  expunge_rows = 13,
  clear_gam_bits = 17,
  count_delta = 18,
  root_change = 19,
  compression_info = 20,
  insysxact = 22,
  reset_version_info = 126,
  begin_xact = 128,
  commit_xact = 129,
  abort_xact = 130,
  mark_savepoint = 132,
  forget_xact = 133,
  hobt_ddl = 137,
  hobt_delta = 140,
  lock_xact = 141,
  begin_ckpt = log_block::kBeginCheckpoint,
  xact_ckpt = 152,
  end_ckpt = 153,
  create_allocchain = 176,
  ctr_nest_abort = 244,
};

constexpr bool changes_page(Operation operation) { return static_cast<u8>(operation) < 128; }

enum class Context : u8 {
  null = 0,
  heap = 1,
  clustered = 2,
  index_leaf = 3,
  index_interior = 4,
  text_mix = 5,
  text_tree = 6,
  gam = 8,
  sgam = 9,
  iam = 10,
  pfs = 11,
  object_id = 13,
  file_header = 17,
  mark_as_ghost = 19,
  boot_page = 20,
  ctr_aborted = 22,
  boot_page_ckpt = 23,
  diff_map = 24,
  ml_map = 25,
  remove_version_info = 26,
  try_transition_to_non_ctr = 37,
};

// As fn_dblog prints them: "LOP_INSERT_ROWS", "LCX_HEAP". Unknown codes give "LOP_UNKNOWN_99".
const std::string& operation_name(Operation operation);
const std::string& context_name(Context context);

}  // namespace trnkit
