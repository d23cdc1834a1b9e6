// The load. Slices commit by themselves, in any order, so one that resumes does only the others.
#include <future>

#include "engine/replay_task.hpp"

namespace trnkit {
namespace {

constexpr size_t kPartsPerSlice = 64;

class Load {
 public:
  Load(ReplayTask& task, Snapshot& snapshot) : task_(task), state_(task.state()) {
    const Lsn base_end = task.source.inventory().end_of_newest_base(snapshot.cut()).value_or(Lsn{});
    for (const Table* table : snapshot.tables()) {
      const auto known = state_.tables().find(table->id);
      if (known != state_.tables().end() && known->second.stage != TableState::Stage::ready) {
        tables_.push_back(
            {task.mapper.map_of(*table).mapped(), MappedScan(snapshot.scan(*table), task.mapper)});
        tables_.back().layout =
            fmt::format("{} parts of {}", tables_.back().scan.parts(), base_end);
      }
    }
  }

  bool run() {
    for (const Loading& table : tables_) {
      begin(table);
    }
    commit();
    task_.target.sync();
    std::vector<std::future<void>> lanes;
    for (unsigned lane = 1; lane < std::min<size_t>(task_.target.load_lanes(), slices_.size());
         ++lane) {
      lanes.push_back(std::async(std::launch::async, [this, lane] { work(lane); }));
    }
    work(0);
    for (std::future<void>& lane : lanes) {
      lane.get();
    }
    if (done_ < slices_.size()) {
      return false;
    }
    for (size_t i = 0; i < tables_.size(); ++i) {
      task_.observer.progress("Building indexes", i, tables_.size());
      end(tables_[i].table);
    }
    commit();
    return true;
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct Loading {
    const Table& table;
    MappedScan scan;
    std::string layout;
  };

  void begin(const Loading& loading) {
    const ObjectId id = loading.table.id;
    const TableState& table = state_.tables().at(id);
    if (table.stage == TableState::Stage::loading && table.layout != loading.layout) {
      // Another base cuts its slices elsewhere.
      state_.edit(id).stage = TableState::Stage::stale;
      state_.forget_slices(id);
      task_.commit();
    }
    if (table.stage != TableState::Stage::loading) {
      task_.target.begin_load(loading.table, table.stage == TableState::Stage::stale);
      TableState& edited = state_.edit(id);
      edited.stage = TableState::Stage::loading;
      edited.layout = loading.layout;
      edited.loaded = 0;
      commit_now_and_then();
    }
    const size_t count =
        std::max<size_t>(1, round_up(loading.scan.parts(), kPartsPerSlice) / kPartsPerSlice);
    for (size_t slice = 0; slice < count; ++slice) {
      if (!table.slices.contains(slice)) {
        slices_.emplace_back(&loading, slice);
      }
    }
  }

  void work(unsigned lane) {
    try {
      for (size_t next = next_++; next < slices_.size() && !task_.options.follow.stop_requested();
           next = next_++) {
        load(*slices_[next].first, slices_[next].second, lane);
      }
    } catch (...) {
      next_ = slices_.size();
      throw;
    }
  }

  void load(const Loading& loading, size_t number, unsigned lane) {
    const size_t first = number * kPartsPerSlice;
    const size_t end = std::min(first + kPartsPerSlice, loading.scan.parts());
    const auto done = [&] {
      return TaskState::slice_done(loading.table.id, number, loading.scan.rows(first, end));
    };
    task_.target.load({loading.table, loading.scan, number, first, end, done}, lane);
    const std::scoped_lock lock(mutex_);
    state_.edit(loading.table.id).slices[number] = loading.scan.rows(first, end);
    task_.committed(done());
    task_.observer.progress("Loading", ++done_, slices_.size());
  }

  void end(const Table& table) {
    task_.target.end_load(table);
    TableState& edited = state_.edit(table.id);
    edited.stage = TableState::Stage::ready;
    edited.layout.clear();
    for (const auto& [slice, rows] : edited.slices) {
      edited.loaded += rows;
    }
    state_.forget_slices(table.id);
    commit_now_and_then();
  }

  // Thousands of small tables would each wait for the disk, and a large one's indexes must stay.
  void commit_now_and_then() {
    constexpr size_t kMostTables = 100;
    if (++uncommitted_ == kMostTables || Clock::now() - committed_at_ > std::chrono::seconds(1)) {
      commit();
    }
  }

  void commit() {
    if (std::exchange(uncommitted_, 0) != 0) {
      task_.commit();
    }
    committed_at_ = Clock::now();
  }

  ReplayTask& task_;
  TaskState& state_;
  std::deque<Loading> tables_;
  std::vector<std::pair<const Loading*, size_t>> slices_;
  std::atomic<size_t> next_ = 0;
  std::mutex mutex_;
  size_t done_ = 0;
  size_t uncommitted_ = 0;  // tables that were begun or ended
  Clock::time_point committed_at_ = Clock::now();
};

}  // namespace

bool load_tables(ReplayTask& task, Snapshot& snapshot) {
  if (!Load(task, snapshot).run()) {
    return false;
  }
  for (const auto& [id, table] : task.state().tables()) {
    if (table.stage != TableState::Stage::ready) {
      throw InputError("{} is to be loaded, but the input lacks it at {}", table.name,
                       snapshot.cut());
    }
  }
  return true;
}

}  // namespace trnkit
