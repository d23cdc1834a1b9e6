// A table's DDL is announced at its rename, before the transaction's next change to its rows, or
// else at the commit. A table that was created in the transaction goes by its last name throughout.
#include "testdata/server/server.hpp"

namespace trnkit::testdata {
namespace {

using ShapePointer = std::shared_ptr<const Shape>;

ShapePointer shape_if_exists(const TableState& table) {
  return table.exists ? table.shape : nullptr;
}

class EventSpeller {
 public:
  EventSpeller(const Session& session, const Outcome& commit)
      : tables_(session.used),
        commit_(fmt::format(R"(,"commit_lsn":"{}","transaction":"{}","commit_time":"{}")",
                            commit.lsn, commit.transaction, spell_time(commit.time))) {}

  void add(const ExpectedEvent& event) {
    const Shape& names = announce(*event.table, event.shape);
    if (event.op == nullptr) {
      return;
    }
    start_line(event.op, names);
    const bool moves_to_rename = names.name != event.shape->name;
    if (!event.lsn.is_null() && !moves_to_rename) {
      out_ += fmt::format(R"(,"lsn":"{}","seq":1)", event.lsn);
    }
    out_.append(event.before.empty() ? "" : R"(,"before":)").append(event.before);
    out_.append(event.after.empty() ? "" : R"(,"after":)").append(event.after);
    out_ += "}\n";
  }

  std::string finish() {
    for (const LiveTable* table : tables_) {
      announce(*table, shape_if_exists(table->now));
    }
    return std::move(out_);
  }

 private:
  // Returns the shape whose names the table's events carry.
  const Shape& announce(const LiveTable& table, const ShapePointer& shape) {
    if (!table.committed) {
      return *shape;
    }
    const bool is_new = !table.committed->exists;
    const Shape& names = is_new || !shape ? *table.now.shape : *shape;
    ShapePointer& known =
        announced_.try_emplace(&table, shape_if_exists(*table.committed)).first->second;
    if (!known && shape) {
      announce_drop_of(names);
    }
    const bool renamed = known && !is_new && shape && known->name != shape->name;
    if (known != shape && (!known || !shape || renamed || known->columns != shape->columns)) {
      add_ddl(!known    ? "create"
              : !shape  ? "drop"
              : renamed ? "rename"
                        : "alter",
              shape ? names : *known, shape.get());
    }
    known = shape;
    return names;
  }

  void announce_drop_of(const Shape& successor) {
    for (const LiveTable* table : tables_) {
      if (!table->now.exists && table->committed->exists &&
          table->committed->def.name == successor.schema + "." + successor.name) {
        announce(*table, nullptr);
      }
    }
  }

  void add_ddl(const char* kind, const Shape& names, const Shape* shape) {
    start_line("ddl", names);
    out_ += fmt::format(R"(,"action":"{}","columns":[)", kind);
    for (size_t i = 0; shape != nullptr && i < shape->columns.size(); ++i) {
      out_.append(i == 0 ? 0 : 1, ',');
      append_json_string(out_, shape->columns[i].name);
    }
    out_ += "]}\n";
  }

  void start_line(const char* op, const Shape& names) {
    out_.append(R"({"op":")").append(op).append(R"(","schema":)");
    append_json_string(out_, names.schema);
    out_ += R"(,"table":)";
    append_json_string(out_, names.name);
    out_ += commit_;
  }

  const std::vector<LiveTable*>& tables_;
  std::string commit_;
  std::map<const LiveTable*, ShapePointer> announced_;
  std::string out_;
};

}  // namespace

std::string spell_events(const Session& session, const Outcome& commit) {
  EventSpeller speller(session, commit);
  for (const ExpectedEvent& event : session.events) {
    speller.add(event);
  }
  return speller.finish();
}

}  // namespace trnkit::testdata
