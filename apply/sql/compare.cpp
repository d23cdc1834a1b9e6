// Each side's rows are reduced to digests of the target's own forms, which are sorted and merged.
// Digests spill like any bulk data, and neither side's collation or order plays a part.
#include "apply/sql/compare.hpp"

#include <algorithm>

#include <absl/hash/hash.h>
#include <boost/sort/pdqsort/pdqsort.hpp>

#include "apply/columns.hpp"
#include "apply/row_text.hpp"
#include "apply/sql/table_plan.hpp"

namespace trnkit {
namespace {

class Digests {
 public:
  struct Row {
    u64 key;
    u64 whole;
    u64 details;  // where its label's size, its label and a u16 for each column are
  };

  void add(const SqlTable& table, Tuple fields, std::string_view label) {
    Row row = {.details = details_.size()};
    details_.append_value(static_cast<u32>(label.size()));
    details_.append(label);
    for (const size_t i : table.all) {
      const u64 hash = fields[i] ? absl::HashOf(fields[i]->chars()) : 0;
      details_.append_value(static_cast<u16>(hash));
      row.whole = absl::HashOf(row.whole, hash);
      row.key = table.key.empty() || table.in_key(i) ? absl::HashOf(row.key, hash) : row.key;
    }
    rows_.push_back(row);
  }

  void append(const Digests& more) {
    for (Row row : more.rows_) {
      row.details += details_.size();
      rows_.push_back(row);
    }
    details_.append(more.details_.view());
  }

  static auto rank(const Row& row) { return std::pair(row.key, row.whole); }

  std::span<const Row> sorted() {
    boost::sort::pdqsort(rows_.begin(), rows_.end(),
                         [](const Row& a, const Row& b) { return rank(a) < rank(b); });
    return {rows_.begin(), rows_.size()};
  }

  std::string_view label(const Row& row) const {
    return details_.chars().substr(row.details + sizeof(u32),
                                   details_.view().get<u32>(row.details));
  }

  u16 column(const Row& row, size_t i) const {
    return details_.view().get<u16>(row.details + sizeof(u32) + label(row).size() + 2 * i);
  }

 private:
  BudgetedArray<Row> rows_;
  Buffer details_;
};

Digests digest_part(const SqlTable& table, const ChangeBatch& batch, const TargetOptions& options) {
  const std::vector<size_t> key = row_key(table.source);
  TupleEncoder encoder(table, Action::insert, options);
  RowDecoder decoder;
  Digests digests;
  Buffer tuple;
  std::vector<SqlField> fields;
  for (const Change& change : batch.changes) {
    const std::span<const Cell> cells = decoder.decode(*change.layout, change.after);
    tuple.clear();
    try {
      encoder.append(tuple, cells);
      split_tuple(tuple.view(), fields);
    } catch (const RowRefused&) {
      // The target cannot hold this row, so it must match none there.
      fields.assign(table.all.size(), ByteView(std::string_view("\xff")));
    }
    digests.add(table, fields, describe_row(table.source, key, cells));
  }
  return digests;
}

Digests digest_target(SqlDatabase& database, const SqlTable& table) {
  std::vector<size_t> labels = table.key.empty() ? table.all : table.key;
  labels.resize(table.key.empty() ? std::min(labels.size(), kColumnsShownWithoutKey)
                                  : labels.size());
  Digests digests;
  std::string label;
  database.read(table, labels, [&](Tuple fields) {
    label.clear();
    for (size_t i = 0; i < labels.size(); ++i) {
      const SqlField& text = fields[table.all.size() + i];
      label.append(i == 0 ? "" : ", ").append(table.columns[labels[i]].name).append("=");
      label.append(text ? first_characters(text->chars(), kLongestShown) : "NULL");
    }
    digests.add(table, fields, label);
  });
  return digests;
}

void merge_digests(const SqlTable& table, Digests& source, Digests& target, RowCounts& counts,
                   const std::function<void(const Difference&)>& report) {
  std::span<const Digests::Row> ours = source.sorted();
  std::span<const Digests::Row> theirs = target.sorted();
  counts = {ours.size(), theirs.size()};
  while (!ours.empty() || !theirs.empty()) {
    if (theirs.empty() || (!ours.empty() && ours[0].key < theirs[0].key)) {
      report({Difference::Kind::missing, std::string(source.label(ours[0]))});
      ours = ours.subspan(1);
      continue;
    }
    if (ours.empty() || theirs[0].key < ours[0].key) {
      report({Difference::Kind::extra, std::string(target.label(theirs[0]))});
      theirs = theirs.subspan(1);
      continue;
    }
    if (ours[0].whole != theirs[0].whole) {
      Difference difference = {Difference::Kind::different, std::string(source.label(ours[0]))};
      for (const size_t i : table.all) {
        if (source.column(ours[0], i) != target.column(theirs[0], i)) {
          difference.columns.push_back(table.columns[i].name);
        }
      }
      report(difference);
    }
    ours = ours.subspan(1);
    theirs = theirs.subspan(1);
  }
}

const TargetOptions& require_sql(const TargetOptions& options) {
  if (sql_connector(options.url) == nullptr) {
    throw UsageError("validate needs a sqlite:, postgresql: or mysql: target");
  }
  return options;  // NOLINT(bugprone-return-const-ref-from-parameter)
}

}  // namespace

SqlComparison::SqlComparison(const TargetOptions& options, Workers& workers)
    : options_(require_sql(options)), workers_(workers), session_(options, false) {
  session_.begin_reading();
  ledger_ = session_.read_ledger();
  placements_.emplace(session_.dialect(), ledger_);
}

RowCounts SqlComparison::compare(const Table& table, const TableScan& scan,
                                 const std::function<void(const Difference&)>& report) {
  SqlDatabase& database = session_.database();
  const TableName& name = placements_->of(table).name;
  const bool exists = database.inspect(name).has_value();
  SqlTable bound = (exists ? bind_table : plan_table)(database, table, name, options_.sql.values);
  bound.keep_columns(
      [&](const SqlColumn& column) { return !describes_event(table.columns[column.source]); });
  Digests target = exists ? digest_target(database, bound) : Digests();
  Digests source;
  size_t part = 0;
  run_ordered(
      workers_, [&] { return part < scan.parts() ? std::optional(part++) : std::nullopt; },
      [&](size_t which) { return digest_part(bound, scan.read(which), options_); },
      [&](const Digests& more) { source.append(more); });
  RowCounts counts;
  merge_digests(bound, source, target, counts, report);
  return counts;
}

}  // namespace trnkit
