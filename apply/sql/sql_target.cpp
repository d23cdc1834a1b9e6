// Changes gather in one Pending while a second thread writes and commits the other.
#include "apply/sql/sql_target.hpp"

#include <algorithm>
#include <array>
#include <future>

#include "apply/sql/schema.hpp"
#include "apply/sql/writer.hpp"

namespace trnkit {
namespace {

constexpr const char* kHighestIdentity = "identity";

class SqlTarget : public Target {
 public:
  SqlTarget(TargetOptions options, const Services& services)
      : options_(std::move(options)), workers_(services.workers), observer_(services.observer) {}

  Ledger peek() override { return SqlSession(options_, false).read_ledger(); }

  Ledger open() override {
    SqlSession& main = session(0);
    main.create_control_tables();
    Ledger ledger = main.read_ledger();
    schema_.emplace(main, options_, ledger, observer_);
    rejections_.restore(ledger, main.rejections());
    for (const auto& [name, value] : ledger) {
      if (const std::optional<ObjectId> table = table_of_entry(kHighestIdentity, name)) {
        highest_[*table] = std::stoll(value);
      }
    }
    for (const auto& [table, placement] : schema_->placements().all()) {
      written_.insert(table);
    }
    return ledger;
  }

  void check_load(const std::vector<const Table*>& tables) override {
    flush();
    schema_->check_load(tables);
  }

  void begin_load(const Table& table, bool again) override {
    flush();
    schema_->begin_load(table, again);
    written_.insert(table.id);
    if (again) {
      forget_rejections(table);
    }
  }

  unsigned load_lanes() const override {
    constexpr unsigned kMostByDefault = 8;
    const unsigned asked = options_.sql.load_connections;
    if (sessions_[0]->dialect().product == Product::sqlite) {
      return 1;
    }
    return asked == 0 ? std::min(workers_.threads(), kMostByDefault) : std::min(asked, kMostLanes);
  }

  void load(const LoadSlice& slice, unsigned lane) override {
    SqlSession& own = session(lane);
    own.set_lazy_commits(true);
    SqlWriter(own, options_, workers_, rejections_)
        .write_slice(schema_->bound(slice.table, own), slice);
    own.store(slice.done());
    own.commit();
  }

  void end_load(const Table& table) override {
    for (unsigned lane = 1; lane < kMostLanes; ++lane) {
      sessions_[lane].reset();
    }
    session(0).set_lazy_commits(false);
    schema_->end_load(table);
  }

  void adopt(const Table& table) override {
    flush();
    schema_->adopt(table);
    written_.insert(table.id);
  }

  void apply(const ChangeRun& run) override { gathering_->add(run); }

  bool restructure(const ChangeRun& run) override {
    flush();
    const Change& change = run.changes[0];
    const bool suspended = rejections_.is_suspended(change.table->id);
    if (suspended && change.op == Op::ddl && change.ddl->after == nullptr) {
      forget_rejections(*change.table);
    }
    restructured_ = true;
    try {
      return schema_->restructure(change);
    } catch (Error& error) {
      error.add_context(
          fmt::format("the schema change of {} at {}", change.table->qualified_name(), change.lsn));
      throw;
    }
  }

  void release(const Table& table) override {
    flush();
    schema_->release(table);
  }

  bool commits_at_ddl() const override { return sessions_[0]->dialect().commits_at_ddl(); }

  bool wants_commit(double seconds) const override {
    const SqlOptions& sql = options_.sql;
    const size_t most_bytes = std::min(sql.batch_bytes - 1, memory_limit() / 8);
    // A larger batch nets better, but not by enough to keep the target waiting.
    constexpr size_t kWorthWriting = 20'000;
    if (gathering_->size() >= kWorthWriting && !is_writing()) {
      return true;
    }
    return restructured_ || gathering_->size() >= sql.batch_changes ||
           gathering_->bytes() > most_bytes || seconds >= sql.batch_seconds ||
           gathering_->tables().size() >= sessions_[0]->dialect().most_tables;
  }

  void commit(const Ledger& updates) override {
    restructured_ = false;
    std::vector<NetChanges> netted = net(*gathering_);
    wait();
    std::swap(gathering_, writing_);
    auto finish = [this, updates, netted = std::move(netted)] {
      write(*writing_, netted);
      session(0).store(updates);
      session(0).commit();
    };
    if (writing_->size() == 0) {
      return finish();
    }
    writer_ = std::async(std::launch::async, std::move(finish));
  }

  void sync() override {
    wait();
    for (const ObjectId table : std::exchange(written_, {})) {
      const Placement* placement = schema_->placements().find(table);
      if (placement != nullptr && !placement->identity.empty()) {
        session(0).database().advance_identity(placement->name, placement->identity,
                                               highest_[table]);
      }
    }
  }

  std::map<std::string, u64> rejections() override {
    wait();
    return sessions_[0] ? sessions_[0]->rejections() : SqlSession(options_, false).rejections();
  }

 private:
  SqlSession& session(unsigned lane) {
    if (!sessions_[lane]) {
      auto opened = std::make_unique<SqlSession>(options_, true);
      opened->lock(lane);
      sessions_[lane] = std::move(opened);
    }
    return *sessions_[lane];
  }

  bool is_writing() const {
    return writer_.valid() &&
           writer_.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
  }

  void wait() {
    if (writer_.valid()) {
      writer_.get();
    }
  }

  void flush() {
    wait();
    write(*gathering_, net(*gathering_));
  }

  std::vector<NetChanges> net(const Pending& pending) const {
    return pending.net(0, options_.sql.transactional ? 0 : pending.size());
  }

  void write(Pending& pending, const std::vector<NetChanges>& netted) {
    SqlSession& main = session(0);
    std::vector<const SqlTable*> tables;
    Ledger updates;
    for (const Pending::TableChanges& changes : pending.tables()) {
      const ObjectId id = changes.table->id;
      tables.push_back(&schema_->bound(*changes.table, main));
      written_.insert(id);
      if (changes.highest_identity > highest_[id]) {
        highest_[id] = changes.highest_identity;
        updates[entry_name(kHighestIdentity, id)] = std::to_string(changes.highest_identity);
      }
    }
    SqlWriter writer(main, options_, workers_, rejections_);
    if (options_.sql.transactional) {
      writer.write_in_order(pending, tables, 0, pending.size());
    } else {
      writer.write_netted(pending, tables, netted);
    }
    main.store(updates);
    pending.clear();
  }

  void forget_rejections(const Table& table) {
    rejections_.set_suspended(table.id, false);
    session(0).store({{entry_name(Rejections::kSuspended, table.id), ""}});
    session(0).forget_rejections(schema_->placements().of(table).name.text());
  }

  TargetOptions options_;
  Workers& workers_;
  Observer& observer_;
  std::array<std::unique_ptr<SqlSession>, kMostLanes> sessions_;
  std::optional<SqlSchema> schema_;
  Rejections rejections_;
  std::map<ObjectId, i64> highest_;  // identity values of rows that are gone
  std::set<ObjectId> written_;       // since sequences were last advanced
  bool restructured_ = false;
  std::unique_ptr<Pending> gathering_ = std::make_unique<Pending>();
  std::unique_ptr<Pending> writing_ = std::make_unique<Pending>();
  std::future<void> writer_;  // last, so that it ends before what it uses
};

}  // namespace

std::unique_ptr<Target> open_sql_target(const TargetOptions& options, const Services& services) {
  return std::make_unique<SqlTarget>(options, services);
}

}  // namespace trnkit
