#include "apply/targets/files/file_target.hpp"

#include <chrono>
#include <mutex>

#include <absl/container/flat_hash_map.h>

#include "apply/background.hpp"
#include "apply/columns.hpp"
#include "apply/encoders/key_changes.hpp"
#include "apply/encoders/position.hpp"
#include "apply/encoders/schema_json.hpp"
#include "apply/targets/files/table_folder.hpp"

namespace trnkit {
namespace {

class FileTarget : public Target {
 public:
  FileTarget(const TargetOptions& options, const std::string& format, std::string folder,
             Services services)
      : store_(std::move(folder), options.task, format),
        setting_{store_, nullptr, "." + format, {.srid = options.srid}, options.files},
        services_(std::move(services)),
        adding_(services_.workers) {
    date_folder(options.files.date_folders, 0);
  }

  Ledger peek() override { return store_.peek().task; }

  Ledger open() override {
    setting_.factory = setting_.extension == ".csv" ? make_csv_file : require_parquet();
    ledgers_ = store_.open();
    return ledgers_.task;
  }

  void check_load(const std::vector<const Table*>& tables) override {
    adding_.wait();
    for (const Table* table : tables) {
      folder_of(*table);
    }
  }

  void begin_load(const Table& table, bool again) override {
    adding_.wait();
    folder_of(table).begin_load(table, again);
  }

  unsigned load_lanes() const override { return services_.workers.threads(); }

  void load(const LoadSlice& slice, unsigned /*lane*/) override {
    std::unique_lock lock(mutex_);
    if (folder_of(slice.table).loads_as_changes()) {
      load_as_changes(slice);
    } else {
      lock.unlock();
      std::vector<std::string> files = stage_load_files(slice);
      lock.lock();
      for (std::string& staged : files) {
        folder_of(slice.table).add_load_file(slice.table, std::move(staged));
      }
    }
    commit(slice.done());
  }

  void apply(const ChangeRun& run) override {
    adding_.run([this, run] { add(splitter_.split(run)); });
  }

  bool restructure(const ChangeRun& run) override {
    adding_.wait();
    keeps_rows_ = true;
    add(splitter_.split(run));
    return keeps_rows_;
  }

  bool wants_commit(double seconds) const override { return seconds >= setting_.files.interval; }

  void commit(const Ledger& updates) override {
    adding_.wait();
    add(splitter_.finish());
    for (auto& [name, folder] : touched_) {
      folder.take_files(moves_);
      ledgers_.own[name] = folder.state();
    }
    update_ledger(ledgers_.task, updates);
    touched_.clear();
    pending_ = 0;
    // A load commits three times for each table, and storing costs as much as there are tables.
    is_stored_ = false;
    const std::chrono::duration<double> waited = Clock::now() - stored_at_;
    if (waited.count() >= std::min(setting_.files.interval, 1.0)) {
      sync();
    }
  }

  void sync() override {
    if (!is_stored_) {
      store_.commit(ledgers_, moves_);
      moves_.clear();
      is_stored_ = true;
      stored_at_ = Clock::now();
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  TableFolder& folder_of(const Table& table) {
    const std::string name = path_part(table.schema) + "/" + path_part(table.name);
    const auto stored = ledgers_.own.find(name);
    return touched_
        .try_emplace(name, setting_, name, stored == ledgers_.own.end() ? "" : stored->second)
        .first->second;
  }

  template <class Add>
  static void for_each_row(const LoadSlice& slice, Add add) {
    RowDecoder decoder;
    for (size_t part = slice.first_part; part != slice.end_part; ++part) {
      const ChangeBatch batch = slice.scan.read(part);
      try {
        for (const Change& change : batch.changes) {
          add(batch.commits[change.commit], decoder.decode(*change.layout, change.after));
        }
      } catch (InputError& error) {
        error.add_context(slice.table.qualified_name());
        throw;
      }
    }
  }

  // An empty table gets an empty file, so that readers find its columns.
  std::vector<std::string> stage_load_files(const LoadSlice& slice) const {
    std::vector<std::string> files;
    std::optional<OpenFile> file;
    if (slice.number == 0) {
      file.emplace(setting_, slice.table, false);
    }
    for_each_row(slice, [&](const Commit&, std::span<const Cell> cells) {
      if (!file) {
        file.emplace(setting_, slice.table, false);
      }
      file->rows().add({}, cells);
      if (file->size() >= setting_.files.most_file_size) {
        files.push_back(file->finish());
        file.reset();
      }
    });
    if (file) {
      files.push_back(file->finish());
    }
    return files;
  }

  // The changes of a commit at the cut follow these, since theirs have an LSN.
  void load_as_changes(const LoadSlice& slice) {
    TableFolder& folder = folder_of(slice.table);
    for_each_row(slice, [&](const Commit& cut, std::span<const Cell> cells) {
      folder.add_change(slice.table, {'I', commit_unix_microseconds(cut), cut.lsn, {}, 1}, cells);
    });
  }

  void add(const ChangeRun& run) {
    absl::flat_hash_map<const Table*, TableFolder*> folders;
    for (const Change& change : run.changes) {
      const Commit& commit = run.batch->commits[change.commit];
      if (!commit.time.offset && !std::exchange(warned_of_zone_, true)) {
        services_.observer.warn(kUnknownZoneWarning);
      }
      const RowStamp stamp{'I', commit_unix_microseconds(commit), commit.lsn, change.lsn,
                           change.seq};
      if (change.op == Op::ddl) {
        change_schema(*change.ddl, stamp);
        continue;
      }
      TableFolder*& folder = folders[change.table];
      folder = folder != nullptr ? folder : &folder_of(*change.table);
      try {
        pending_ -= std::min(pending_, folder->pending());
        add_rows(*folder, change, stamp);
        pending_ += folder->pending();
      } catch (InputError& error) {
        error.add_context(describe_change(change));
        throw;
      }
    }
    if (pending_ > memory_limit() / 8) {
      for (auto& [name, folder] : touched_) {
        folder.flush();
      }
      pending_ = 0;
    }
  }

  // Without a key, the new row alone would not say which row an update replaces.
  void add_rows(TableFolder& folder, const Change& change, RowStamp stamp) {
    const Table& table = *change.table;
    if (change.op == Op::truncate) {
      return folder.mark_emptied(table, stamp);
    }
    const bool in_place = change.op == Op::update && !table.key.empty();
    if (change.op != Op::insert && !in_place) {
      stamp.op = 'D';
      folder.add_change(table, stamp, decoder_.decode(*change.layout, change.before));
    }
    if (change.op != Op::remove) {
      stamp.op = in_place ? 'U' : 'I';
      folder.add_change(table, stamp, decoder_.decode(*change.layout, change.after));
    }
  }

  // Readers match the columns of old and new files by name, and take a missing one as NULL. Where
  // that would give wrong rows, the table is emptied and loaded again.
  void change_schema(const SchemaChange& change, const RowStamp& stamp) {
    using enum ColumnChange::Action;
    if (change.before == nullptr) {
      return;
    }
    TableFolder& folder = folder_of(*change.before);
    bool files_still_fit = change.after != nullptr && !renames_table(change) &&
                           key_names_json(*change.before) == key_names_json(*change.after);
    for (const ColumnChange& column : column_changes(change)) {
      if (column.action == drop || column.action == rename) {
        folder.note_dropped_column(column.before->name);
      }
      files_still_fit &= column.action == drop || !changes_old_values(folder, column);
    }
    if (!files_still_fit) {
      folder.mark_emptied(*change.before, stamp);
      keeps_rows_ = change.after == nullptr;
    }
    folder.close_file();
  }

  static bool changes_old_values(const TableFolder& folder, const ColumnChange& column) {
    if (column.action == ColumnChange::Action::add) {
      return column.after->stored_default || is_filled_unseen(*column.after) ||
             !column.after->default_expression.empty() ||
             folder.once_had_column(column.after->name);
    }
    const ColumnType& old = column.before->type;
    ColumnType longer = old;
    if (old.id == SqlType::varchar || old.id == SqlType::nvarchar || old.id == SqlType::varbinary) {
      longer.length = column.after->type.length;
    }
    return column.action == ColumnChange::Action::rename || longer != column.after->type;
  }

  FileStore store_;
  FileSetting setting_;
  Services services_;
  std::mutex mutex_;            // between the lanes of a load
  FileStore::Ledgers ledgers_;  // as of the last commit, like the next
  std::vector<FileMove> moves_;
  bool is_stored_ = true;
  Clock::time_point stored_at_ = Clock::now();
  std::map<std::string, TableFolder> touched_;  // since the last commit
  KeyChangeSplitter splitter_;
  RowDecoder decoder_;
  size_t pending_ = 0;
  bool keeps_rows_ = true;
  bool warned_of_zone_ = false;
  Background adding_;
};

}  // namespace

std::unique_ptr<Target> open_file_target(const TargetOptions& options, const Services& services) {
  const size_t colon = options.url.find(':');
  const std::string format = options.url.substr(0, colon);
  std::string folder = options.url.substr(colon + 1);
  if (folder.empty() || folder.contains("://")) {
    throw UsageError("--to {}:DIR needs a local folder", format);
  }
  return std::make_unique<FileTarget>(options, format, std::move(folder), services);
}

}  // namespace trnkit
