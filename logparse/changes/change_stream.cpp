#include "logparse/changes/change_stream.hpp"

#include "base/error.hpp"
#include "logparse/changes/commit_emitter.hpp"
#include "logparse/changes/replayer.hpp"

namespace trnkit {

class ChangeStream::Run {
 public:
  explicit Run(ReplayRequest request)
      : request_(std::move(request)), builder_(request_.archive), resume_from_(request_.from) {}

  std::optional<ChangeBatch> next() {
    if (failure_) {
      std::rethrow_exception(failure_);
    }
    if (at_end_) {
      return std::nullopt;
    }
    try {
      fill();
    } catch (const Error&) {
      failure_ = std::current_exception();
      drop_unfinished_transaction();
      return builder_.batch().changes.empty() ? next() : builder_.finish(resume_from_, true);
    }
    return builder_.finish(resume_from_, !emitter_ || emitter_->is_done());
  }

  void extend(const Log& longer) {
    Log& log = request_.chain.log;
    if (log.segments.empty()) {
      log.first = log.end = request_.chain.base->facts().end;
    }
    append_log(log, longer);
    at_end_ = false;
    if (replayer_) {
      replayer_->resume();
    }
  }

  void fail_at_end(std::exception_ptr failure) { failure_at_end_ = std::move(failure); }

  std::vector<const Table*> tables() {
    if (!replayer_) {
      start();
    }
    std::vector<const Table*> selected;
    for (const TableVersion* version : replayer_->database().catalog.committed_tables()) {
      selected.push_back(version->table);
    }
    return selected;
  }

  std::optional<StreamPlace> place() {
    // Which rows an ADR rollback left behind is not saved.
    if (!at_end_ || failure_ || replayer_->database().aborted.saw_adr()) {
      return std::nullopt;
    }
    const Database& database = replayer_->database();
    StreamPlace place{database.pages.position(), database.pages.position(), request_.options};
    for (const Transaction* transaction : database.open.all()) {
      place.oldest_open = std::min(place.oldest_open, transaction->begin_lsn);
    }
    return place.oldest_open.is_null() || database.pages.is_before_end_of_base() ||
                   request_.chain.base->facts().is_data_file
               ? std::nullopt
               : std::optional(std::move(place));
  }

 private:
  void start() {
    emitter_.reset();
    request_.from = resume_from_;
    replayer_.emplace(request_);
    emitter_.emplace(replayer_->database(), request_.options);
  }

  // Changes to these tables would not even be noticed.
  void refuse_opaque_tables() {
    for (const TableVersion* version : replayer_->database().catalog.committed_tables()) {
      if (version->opaque && request_.options.on_loss) {
        request_.options.on_loss(version->table, version->table->unsupported);
      } else if (version->opaque) {
        throw InputError("table {} at {}: {}", version->table->qualified_name(), request_.from,
                         refusal(*version->table));
      }
    }
  }

  Transaction* next_commit() {
    while (true) {
      try {
        if (!replayer_) {
          start();
        }
        Transaction* transaction = replayer_->next_commit();
        if (!std::exchange(has_checked_tables_, true)) {
          replayer_->database().catalog.selection().warn_of_idle_exclusions(
              request_.services.observer);
          refuse_opaque_tables();
        }
        return transaction;
      } catch (const UntrackedUnits& missed) {
        emitter_.reset();
        replayer_.reset();
        request_.track_from_start(missed);
      }
    }
  }

  void fill() {
    while (!builder_.full()) {
      if (!emitter_ || emitter_->is_done()) {
        Transaction* transaction = next_commit();
        if (transaction == nullptr) {
          resume_from_ = std::max(resume_from_, replayer_->database().pages.position());
          if (failure_at_end_) {
            std::rethrow_exception(failure_at_end_);
          }
          at_end_ = true;
          if (!request_.options.tables_may_be_gone) {
            replayer_->database().catalog.selection().require_matches();
          }
          return;
        }
        emitter_->start(*transaction, replayer_->commit());
      }
      emitter_->fill(builder_);
      if (emitter_->is_done()) {
        resume_from_ = replayer_->commit().lsn.successor();
      }
    }
  }

  void drop_unfinished_transaction() {
    ChangeBatch& batch = builder_.batch();
    if (!batch.commits.empty() && batch.commits.back().lsn >= resume_from_) {
      batch.commits.pop_back();
      std::erase_if(batch.changes,
                    [&](const Change& change) { return change.commit == batch.commits.size(); });
    }
  }

  ReplayRequest request_;
  std::optional<Replayer> replayer_;
  std::optional<CommitEmitter> emitter_;
  BatchBuilder builder_;
  Lsn resume_from_;
  bool at_end_ = false;
  bool has_checked_tables_ = false;
  std::exception_ptr failure_;
  std::exception_ptr failure_at_end_;
};

ChangeStream::ChangeStream(Chain chain, CommitRange range, DecodeOptions options,
                           Services services) {
  const Lsn from = range.from.value_or(chain.base->facts().end);
  run_ =
      std::make_unique<Run>(ReplayRequest{std::move(chain), std::move(options), std::move(services),
                                          from, range.end.value_or(Lsn::max())});
}

ChangeStream::ChangeStream(ChangeStream&&) noexcept = default;
ChangeStream& ChangeStream::operator=(ChangeStream&&) noexcept = default;
ChangeStream::~ChangeStream() = default;

std::optional<ChangeBatch> ChangeStream::next() { return run_->next(); }

void ChangeStream::extend(const Log& log) { run_->extend(log); }

void ChangeStream::fail_at_end(std::exception_ptr failure) {
  run_->fail_at_end(std::move(failure));
}

std::optional<StreamPlace> ChangeStream::place() { return run_->place(); }

std::vector<const Table*> ChangeStream::tables() { return run_->tables(); }

}  // namespace trnkit
