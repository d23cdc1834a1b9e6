#include "engine/state_folder.hpp"

#include "base/error.hpp"
#include "engine/state_log.hpp"
#include "logparse/pages/saved_base.hpp"
#include "logparse/records/log_reader.hpp"

namespace trnkit {
namespace {

constexpr i64 kStateFormat = 2;

constexpr std::array kStateSchema{
    "CREATE TABLE position (family BLOB, fork BLOB, base_end BLOB, log_first BLOB, reached BLOB,"
    " has_pages INTEGER)",
    "CREATE TABLE pages (id INTEGER PRIMARY KEY, contents BLOB)",
    "CREATE TABLE passed_over (unit INTEGER PRIMARY KEY)",
    "CREATE TABLE segments (id INTEGER PRIMARY KEY AUTOINCREMENT, vlf INTEGER, first_block INTEGER,"
    " parity INTEGER, size INTEGER, first_lsn BLOB, end_lsn BLOB)",
    "CREATE TABLE log (segment INTEGER, unit INTEGER, contents BLOB, PRIMARY KEY (segment, unit))",
    "CREATE TABLE delivered (family BLOB, fork BLOB, selection BLOB, reached BLOB)",
    "PRAGMA user_version = 2"};

struct SavedPosition {
  Guid family{};
  Guid fork{};
  Lsn base_end;   // of the oldest base that the pages can lie over
  Lsn log_first;  // also the moment of the pages
  Lsn reached;
  bool has_pages = false;

  bool is_of(const DatabaseIdentity& database) const {
    return family == database.family && fork == database.fork_before(reached);
  }
};

std::optional<SavedPosition> read_position(StateDatabase& database) {
  std::optional<SavedPosition> position;
  database.run("SELECT * FROM position", {}, [&](const StateDatabase::Row& row) {
    position = {row.bytes(0).get<Guid>(0), row.bytes(1).get<Guid>(0), row.bytes(2).get<Lsn>(0),
                row.bytes(3).get<Lsn>(0),  row.bytes(4).get<Lsn>(0),  row.integer(5) != 0};
  });
  return position;
}

class StateBase : public SavedBase {
 public:
  StateBase(std::shared_ptr<StateDatabase> database, std::shared_ptr<const Base> beneath,
            const SavedPosition& position, std::function<Chain()> plain_chain)
      : database_(std::move(database)),
        beneath_(std::move(beneath)),
        facts_(beneath_->facts()),
        plain_chain_(std::move(plain_chain)) {
    facts_.first = position.log_first;
    facts_.end = position.log_first;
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

void save_pages(StateDatabase& database, const RedoState& state) {
  Buffer plain;
  Buffer frame;
  ShadowPage scratch;
  for (const PageId id : state.pages->kept().ids()) {
    plain.clear();
    append_saved_page(*state.pages->kept().read(id, scratch), plain);
    database.run("REPLACE INTO pages VALUES (?, ?)",
                 {static_cast<i64>(id.packed()), compress_saved(plain.view(), frame)});
  }
  database.run("DELETE FROM passed_over");
  for (const AllocationUnitId unit : state.passed_over) {
    database.run("INSERT INTO passed_over VALUES (?)", {static_cast<i64>(unit)});
  }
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
  if (!position || position->reached > point || !position->is_of(inventory.database())) {
    return std::nullopt;
  }
  // A base that ends after the saved position is a nearer start.
  const std::optional<Lsn> base_end = inventory.end_of_newest_base(point);
  if (!base_end || base_end < position->base_end || base_end > position->reached) {
    return std::nullopt;
  }
  Chain chain = *inventory.newest_base(point);
  if (chain.base->facts().is_data_file) {
    return std::nullopt;
  }
  const Log saved = {saved_segments(database_), position->log_first, position->reached};
  if (position->has_pages && base_end <= position->log_first) {
    chain = {std::make_shared<StateBase>(database_, chain.base, *position, std::move(plain_chain)),
             saved};
  } else {
    append_log(chain.log, saved);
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

bool StateFolder::is_at(const DatabaseIdentity& database, Lsn reached) const {
  const std::optional<SavedPosition> position = read_position(*database_);
  return position && position->reached == reached && position->is_of(database);
}

void StateFolder::save(const DatabaseIdentity& database, const RedoState& state, Lsn reached) {
  const Base::Facts& base = state.chain.base->facts();
  const std::optional<SavedPosition> old = read_position(*database_);
  const bool adds_pages = old && dynamic_cast<const StateBase*>(state.chain.base.get()) != nullptr;
  const Lsn log_first = state.pages == nullptr ? base.end : state.pages->position();
  database_->run("BEGIN");
  try {
    if (!adds_pages) {
      database_->run("DELETE FROM pages");
    }
    if (state.pages != nullptr) {
      save_pages(*database_, state);
    }
    if (!old || !old->is_of(database) || old->log_first > log_first || old->reached > reached) {
      database_->run("DELETE FROM segments");
      database_->run("DELETE FROM log");
    }
    save_log(database_, state.chain.log, log_first, reached);
    database_->run(
        "REPLACE INTO position (rowid, family, fork, base_end, log_first, reached, "
        "has_pages) VALUES (1, ?, ?, ?, ?, ?, ?)",
        {database.family, database.fork_before(reached),
         lsn_bytes(adds_pages ? old->base_end : base.end), lsn_bytes(log_first), lsn_bytes(reached),
         i64{adds_pages || state.pages != nullptr}});
    database_->run("COMMIT");
  } catch (const Error&) {
    database_->roll_back();
    throw;
  }
}

}  // namespace trnkit
