#include "engine/state_folder.hpp"

#include <algorithm>

#include <zstd.h>

#include "base/error.hpp"
#include "engine/state_database.hpp"
#include "format/checksum.hpp"
#include "logparse/pages/saved_base.hpp"
#include "logparse/records/log_reader.hpp"

namespace trnkit {
namespace {

constexpr i64 kStateFormat = 1;

// LSNs are kept as their ten bytes. `contents` are zstd frames with a checksum.
constexpr std::array kStateSchema{
    "CREATE TABLE position (family BLOB, fork BLOB, base_end BLOB, oldest_open BLOB, reached BLOB)",
    "CREATE TABLE pages (id INTEGER PRIMARY KEY, contents BLOB)",
    "CREATE TABLE passed_over (unit INTEGER PRIMARY KEY)",
    "CREATE TABLE segments (id INTEGER PRIMARY KEY AUTOINCREMENT, vlf INTEGER, first_block INTEGER,"
    " parity INTEGER, size INTEGER, first_lsn BLOB, end_lsn BLOB)",
    "CREATE TABLE log (segment INTEGER, unit INTEGER, contents BLOB, PRIMARY KEY (segment, unit))",
    "CREATE TABLE delivered (family BLOB, fork BLOB, selection BLOB, reached BLOB)",
    "PRAGMA user_version = 1"};

struct SavedPosition {
  Guid family{};
  Guid fork{};
  Lsn base_end;
  Lsn oldest_open;
  Lsn reached;
};

std::array<u8, Wire<Lsn>::kSize> lsn_bytes(Lsn lsn) {
  std::array<u8, Wire<Lsn>::kSize> bytes{};
  Wire<Lsn>::store(bytes.data(), lsn);
  return bytes;
}

ByteView compress_saved(ByteView plain, Buffer& out) {
  static thread_local const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context(
      ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  out.clear();
  const MutableBytes room = out.extend(ZSTD_compressBound(plain.size()));
  const size_t size =
      ZSTD_compress2(context.get(), room.data(), room.size(), plain.data(), plain.size());
  if (ZSTD_isError(size) != 0) {
    throw Error("cannot compress the state: {}", ZSTD_getErrorName(size));
  }
  return out.view().first(size);
}

Buffer expand_saved(const StateDatabase& database, ByteView frame) {
  constexpr size_t kMostContents = size_t{64} << 20;
  const size_t size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  Buffer plain;
  if (size > kMostContents ||
      ZSTD_decompress(plain.extend(size).data(), size, frame.data(), frame.size()) != size) {
    throw Error("{} is damaged; delete it, at the cost of redoing old log", database.path());
  }
  return plain;
}

std::optional<SavedPosition> read_position(StateDatabase& database) {
  std::optional<SavedPosition> position;
  database.run("SELECT * FROM position", {}, [&](const StateDatabase::Row& row) {
    position = {row.bytes(0).get<Guid>(0), row.bytes(1).get<Guid>(0), row.bytes(2).get<Lsn>(0),
                row.bytes(3).get<Lsn>(0), row.bytes(4).get<Lsn>(0)};
  });
  return position;
}

class SavedLogBytes : public ByteSource {
 public:
  SavedLogBytes(std::shared_ptr<StateDatabase> database, i64 segment)
      : database_(std::move(database)), segment_(segment) {}

  void read(u64 offset, MutableBytes out) const override {
    while (!out.empty()) {
      Buffer unit;
      database_->run(
          "SELECT contents FROM log WHERE segment = ? AND unit = ?",
          {segment_, static_cast<i64>(offset / kTransferUnit)},
          [&](const StateDatabase::Row& row) { unit = expand_saved(*database_, row.bytes(0)); });
      const size_t within = offset % kTransferUnit;
      const ByteView part = unit.view().sub(within, std::min(out.size(), kTransferUnit - within));
      put(out, 0, part);
      offset += part.size();
      out = out.subspan(part.size());
    }
  }

 private:
  std::shared_ptr<StateDatabase> database_;
  i64 segment_;
};

class StateBase : public SavedBase {
 public:
  StateBase(std::shared_ptr<StateDatabase> database, std::shared_ptr<const Base> beneath,
            const SavedPosition& position, std::function<Chain()> plain_chain)
      : database_(std::move(database)),
        beneath_(std::move(beneath)),
        facts_(beneath_->facts()),
        plain_chain_(std::move(plain_chain)) {
    facts_.first = position.oldest_open;
    facts_.end = position.reached;
    database_->run("SELECT unit FROM passed_over", {}, [&](const StateDatabase::Row& row) {
      passed_over_.push_back(static_cast<AllocationUnitId>(row.integer(0)));
    });
  }

  bool read(PageId id, PageBytes& out) const override { return beneath_->read(id, out); }
  const Facts& facts() const override { return facts_; }
  const std::vector<AllocationUnitId>& passed_over() const override { return passed_over_; }
  Chain chain_without_saved_pages() const override { return plain_chain_(); }

  bool read_saved(PageId id, ShadowPage& out) const override {
    return database_->run("SELECT contents FROM pages WHERE id = ?",
                          {static_cast<i64>(id.packed())}, [&](const StateDatabase::Row& row) {
                            load_saved_page(expand_saved(*database_, row.bytes(0)).view(), out);
                          });
  }

 private:
  std::shared_ptr<StateDatabase> database_;
  std::shared_ptr<const Base> beneath_;
  Facts facts_;
  std::function<Chain()> plain_chain_;
  std::vector<AllocationUnitId> passed_over_;
};

// With their ids.
std::vector<std::pair<i64, LogSegment>> read_segments(
    const std::shared_ptr<StateDatabase>& database) {
  std::vector<std::pair<i64, LogSegment>> segments;
  database->run("SELECT * FROM segments ORDER BY id", {}, [&](const StateDatabase::Row& row) {
    segments.emplace_back(
        row.integer(0),
        LogSegment{.file = database->path(),
                   .bytes = std::make_shared<SavedLogBytes>(database, row.integer(0)),
                   .size = static_cast<u64>(row.integer(4)),
                   .vlf = static_cast<u32>(row.integer(1)),
                   .first_block = static_cast<u32>(row.integer(2)),
                   .parity = static_cast<u8>(row.integer(3)),
                   .first = row.bytes(5).get<Lsn>(0),
                   .end = row.bytes(6).get<Lsn>(0)});
  });
  return segments;
}

}  // namespace

StateFolder::StateFolder(const std::string& path)
    : database_(std::make_shared<StateDatabase>(path)) {
  i64 format = 0;
  database_->run("PRAGMA user_version", {}, [&](const auto& row) { format = row.integer(0); });
  if (format != 0 && format != kStateFormat) {
    throw Error("{} has format {}, which this trnkit cannot read", database_->path(), format);
  }
  if (format == 0) {
    database_->run("BEGIN");
    for (const char* statement : kStateSchema) {
      database_->run(statement);
    }
    database_->run("COMMIT");
  }
}

std::optional<Chain> StateFolder::chain_for(const Inventory& inventory, Lsn point,
                                            std::function<Chain()> plain_chain) const {
  const std::optional<SavedPosition> position = read_position(*database_);
  const DatabaseIdentity& identity = inventory.database();
  if (!position || position->reached > point || position->family != identity.family ||
      position->fork != identity.fork_before(position->reached)) {
    return std::nullopt;
  }
  // A base that ends after the saved position is a nearer start.
  const std::optional<Lsn> base_end = inventory.end_of_newest_base(point);
  if (!base_end || base_end < position->base_end || base_end > position->reached) {
    return std::nullopt;
  }
  const std::shared_ptr<const Base> beneath = inventory.newest_base(point);
  if (beneath->facts().is_data_file) {
    return std::nullopt;
  }
  Chain chain{std::make_shared<StateBase>(database_, beneath, *position, std::move(plain_chain)),
              {{}, position->oldest_open, position->reached}};
  for (auto& [id, segment] : read_segments(database_)) {
    chain.log.segments.push_back(std::move(segment));
  }
  append_log(chain.log, inventory.log_from(position->reached));
  return chain;
}

std::optional<Lsn> StateFolder::delivered(const DatabaseIdentity& database,
                                          std::string_view selection) const {
  std::optional<Lsn> reached;
  database_->run("SELECT * FROM delivered", {}, [&](const StateDatabase::Row& row) {
    reached = row.bytes(3).get<Lsn>(0);
    const bool same_history = row.bytes(0).get<Guid>(0) == database.family &&
                              row.bytes(1).get<Guid>(0) == database.fork_before(*reached);
    if (!same_history || row.bytes(2).chars() != selection) {
      throw UsageError(
          "{} is of a run over {}; say where to start with --from, or give another --state",
          database_->path(), same_history ? "other tables" : "another database or fork");
    }
  });
  return reached;
}

void StateFolder::note_delivered(const DatabaseIdentity& database, std::string_view selection,
                                 Lsn reached) {
  database_->run(
      "REPLACE INTO delivered (rowid, family, fork, selection, reached) VALUES (1, ?, ?, ?, ?)",
      {database.family, database.fork_before(reached), selection, lsn_bytes(reached)});
}

void StateFolder::save_pages(const RedoState& state, Lsn changed_since) {
  Buffer plain;
  Buffer frame;
  for (const PageId id : state.pages.kept_pages()) {
    const ShadowPage& page = *state.pages.find(id);
    if (page.lsn() >= changed_since || page.fault() != PageFault::none) {
      plain.clear();
      append_saved_page(page, plain);
      database_->run("REPLACE INTO pages VALUES (?, ?)",
                     {static_cast<i64>(id.packed()), compress_saved(plain.view(), frame)});
    }
  }
  database_->run("DELETE FROM passed_over");
  for (const AllocationUnitId unit : state.passed_over) {
    database_->run("INSERT INTO passed_over VALUES (?)", {static_cast<i64>(unit)});
  }
}

void StateFolder::save_open_log(const RedoState& state) {
  Lsn saved_until = state.oldest_open;
  for (const auto& [id, segment] : read_segments(database_)) {
    saved_until = std::max(saved_until, segment.end);
    if (segment.end <= state.oldest_open) {
      database_->run("DELETE FROM segments WHERE id = ?", {id});
      database_->run("DELETE FROM log WHERE segment = ?", {id});
    }
  }
  Buffer plain;
  Buffer frame;
  for (const LogSegment& segment : state.chain.log.segments) {
    const Lsn first = std::max(segment.first, saved_until);
    const Lsn end = std::min(segment.end, state.pages.position());
    if (first >= end) {
      continue;
    }
    // The oldest open transaction's first record is known to be in a block that starts there.
    const bool starts_within = first == state.oldest_open && first.vlf == segment.vlf;
    const u32 first_block = starts_within ? first.block : segment.first_block;
    const u64 start = std::min(u64{first_block - segment.first_block} * kSectorSize, segment.size);
    i64 id = 0;
    database_->run("INSERT INTO segments VALUES (NULL, ?, ?, ?, ?, ?, ?) RETURNING id",
                   {segment.vlf, first_block, segment.parity,
                    static_cast<i64>(segment.size - start), lsn_bytes(first), lsn_bytes(end)},
                   [&](const StateDatabase::Row& row) { id = row.integer(0); });
    for (u64 at = start; at < segment.size; at += kTransferUnit) {
      plain.clear();
      segment.bytes->read(at, plain.extend(std::min<u64>(kTransferUnit, segment.size - at)));
      database_->run("INSERT INTO log VALUES (?, ?, ?)",
                     {id, static_cast<i64>((at - start) / kTransferUnit),
                      compress_saved(plain.view(), frame)});
    }
  }
}

void StateFolder::save(const DatabaseIdentity& database, const RedoState& state) {
  const std::shared_ptr<const Base>& base = state.chain.base;
  const std::optional<SavedPosition> old = read_position(*database_);
  const bool from_state = dynamic_cast<const StateBase*>(base.get()) != nullptr;
  const bool continues = old && (from_state || saved_run_.lock() == base);
  if (base->facts().is_data_file || (continues && old->reached >= state.pages.position())) {
    return;
  }
  database_->run("BEGIN");
  try {
    database_->run("DELETE FROM position");
    if (!continues) {
      database_->run("DELETE FROM pages");
      database_->run("DELETE FROM segments");
      database_->run("DELETE FROM log");
    }
    save_pages(state, continues ? old->reached : Lsn{});
    save_open_log(state);
    database_->run("INSERT INTO position VALUES (?, ?, ?, ?, ?)",
                   {database.family, database.fork_before(state.pages.position()),
                    lsn_bytes(continues ? old->base_end : base->facts().end),
                    lsn_bytes(state.oldest_open), lsn_bytes(state.pages.position())});
    database_->run("COMMIT");
  } catch (const Error&) {
    database_->roll_back();
    throw;
  }
  saved_run_ = base;
}

}  // namespace trnkit
