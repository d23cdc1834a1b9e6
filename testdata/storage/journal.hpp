// Transactions at the level of the log, and every change to a page together with its record.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "testdata/storage/log_writer.hpp"
#include "testdata/storage/working_page.hpp"

namespace trnkit::testdata {

// Its BEGIN_XACT is written with its first record.
struct Xact {
  struct Undo {
    Lsn previous;  // of the record that it cancels
    bool logs;
    std::function<void()> run;
  };

  std::string name;
  u8 type = record::begin_xact::kOrdinary;
  bool marked = false;
  Bytes login_sid;
  u32 session = 0;
  Xact* parent = nullptr;
  bool can_roll_back = false;
  bool leaves_rows = false;  // rolls back as accelerated recovery does

  TransactionId id{};
  Lsn begin;
  Lsn last;
  Lsn before_last;
  std::optional<Lsn> cancelling;  // set while it writes compensation records
  u32 replicated_records = 0;
  std::vector<Undo> undo;
  std::vector<std::function<void()>> at_end;

  u32 writer() const { return static_cast<u32>(id); }

  // Says how to cancel the record just written, or how to put memory back.
  template <class Run>
  void on_rollback(Run&& run, bool logs = true) {
    if (can_roll_back && !cancelling) {
      undo.push_back({before_last, logs, std::forward<Run>(run)});
    }
  }
};

// What a row record says beside the row.
struct RowSite {
  WorkingPage* page = nullptr;
  u16 slot = 0;
  Context context = Context::heap;
  RowsetId rowset{};
  ObjectId object{};  // for the locks; without one there are none
  u16 row_flags = 0;
  bool replicated = false;
};

enum class UpdateStyle : u8 { fragments, one_fragment, whole_row, large_value };

// A null Xact means outside any transaction.
class Journal {
 public:
  Journal(const ServerOptions& options, const std::string& folder);

  const ServerOptions& options;
  Clock clock;
  LogWriter log;
  DataFiles pages;

  Lsn append(Xact* xact, RecordDraft& draft);
  void lock_table(Xact& xact, ObjectId table, bool for_ddl);
  void note_rowset(Xact& xact, RowsetId rowset, u32 action);
  Lsn end(Xact& xact, Operation outcome);
  void roll_back(Xact& xact, size_t undo_kept);

  // Runs work(Xact&) in a system transaction that commits at once.
  template <class Work>
  void in_system_transaction(Xact* parent, const char* name, Work&& work) {
    Xact system{.name = name, .type = record::begin_xact::kSystem, .parent = parent};
    work(system);
    end(system, Operation::commit_xact);
  }

  bool is_open(u32 writer) const { return open_.contains(writer); }
  const std::map<u32, Xact*>& open_transactions() const { return open_; }

  // Logs a change that the caller makes to the page.
  Lsn log_change(Xact* xact, WorkingPage& page, u16 slot, RecordDraft& draft,
                 std::optional<AllocationUnitId> unit = {});

  // For a page that was just formatted, and filled if `with_image`.
  void log_format(Xact* xact, WorkingPage& page, Context context, bool with_image = false);
  void log_loaded_page(Xact& xact, WorkingPage& page, bool logged);

  // `replaces` is for ghosts and empty slots.
  Lsn insert_row(Xact* xact, const RowSite& site, const PageEntry& entry, bool replaces);
  Lsn ghost_row(Xact& xact, const RowSite& site);
  Lsn delete_row(Xact* xact, const RowSite& site);  // only logs
  Lsn update_row(Xact& xact, const RowSite& site, ByteView record, UpdateStyle style);
  void expunge_row(const RowSite& site);  // only logs
  void set_link(Xact& xact, WorkingPage& page, Field<PageId> link, PageId target);

  // For the records of allocation pages and the boot page.
  void patch(Xact* xact, const RowSite& site, size_t offset, ByteView bytes,
             std::optional<AllocationUnitId> unit = {});
  void set_bits(Xact* xact, const RowSite& site, size_t first, size_t count, bool value,
                std::optional<AllocationUnitId> unit = {});

 private:
  void begin(Xact& xact);
  void mark_changed_extent(PageId page);
  RecordDraft row_draft(Xact* xact, Operation operation, const RowSite& site);

  u64 next_transaction_ = 0x400;
  std::map<u32, Xact*> open_;
};

// The tag that a row gets when `xact` writes it, with what accelerated recovery puts after it.
enum class RowEvent : u8 { insert, update, remove };
Bytes version_tag_for(const ServerOptions& options, const Xact& xact, RowEvent event);

u16 database_version(const ServerOptions& options);

}  // namespace trnkit::testdata
