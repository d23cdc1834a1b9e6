#include "engine/validate.hpp"

#include "engine/replay_task.hpp"

namespace trnkit {
namespace {

void require_comparable(Source& source, const TaskState& state, const ValidateOptions& options) {
  state.require_started(options.target.task);
  state.require_family(source.inventory().database(), options.database_was_named);
  state.require_fork(source.inventory().database());
  if (!state.all_ready() || state.position.events_done) {
    throw Error("the task is in the middle of a load or a schema change; let `replay` finish it");
  }
}

}  // namespace

u64 Validation::differences() const {
  u64 total = 0;
  for (const TableValidation& table : tables) {
    total += table.differences();
  }
  return total;
}

Validation validate(Source& source, const ValidateOptions& options) {
  require_task_name(options.target.task);
  const Services services = source.services();
  TargetOptions target = options.target;
  SqlComparison comparison(target, services.workers);
  const TaskState state(comparison.ledger());
  require_comparable(source, state, options);
  target.srid = SridChoice::parse(state.shaping().srid);
  target.sql.values = state.shaping().values;

  Mapper mapper(state.shaping().mapping_options());
  DecodeOptions decoding = state.shaping().decode_options(mapper);
  if (!options.tables.empty()) {
    decoding.tables = options.tables;
    decoding.tables_may_be_gone = false;
  }
  Snapshot snapshot = source.snapshot(state.position.resume_from, decoding);
  if (options.tables.empty() && snapshot.tables().size() != state.tables().size()) {
    throw Error("the task has {} tables, but the source has {} that it selects",
                state.tables().size(), snapshot.tables().size());
  }
  Validation result = {.position = state.position.resume_from};
  for (const Table* table : snapshot.tables()) {
    if (!state.tables().contains(table->id)) {
      throw UsageError("{} is no table of the task", table->qualified_name());
    }
    services.observer.progress("Comparing", result.tables.size(), snapshot.tables().size());
    const Table& mapped = mapper.map_of(*table).mapped();
    TableValidation& found = result.tables.emplace_back(TableValidation{mapped.qualified_name()});
    found.rows = comparison.compare(
        mapped, MappedScan(snapshot.scan(*table), mapper), [&](const Difference& difference) {
          ++(difference.kind == Difference::Kind::missing ? found.missing
             : difference.kind == Difference::Kind::extra ? found.extra
                                                          : found.different);
          if (found.listed.size() < options.most_listed) {
            found.listed.push_back(difference);
          }
        });
  }
  return result;
}

}  // namespace trnkit
