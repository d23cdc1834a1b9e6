// PostgreSQL: binary COPY for inserts. Updates and deletes are copied to a temporary table and
// joined, unless they are too few to pay for it.
#include <algorithm>
#include <set>

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "apply/ledger.hpp"
#include "apply/targets/postgresql/connection.hpp"

namespace trnkit {
namespace {

constexpr size_t kFewestToCopy = 32;
constexpr size_t kFewestToJoin = 256;
constexpr size_t kFewestToMatchInOneScan = 4;

bool is_pg_text(const std::string& type) { return type == "text" || type.starts_with("varchar"); }

bool needs_casts(const SqlTable& table, std::span<const size_t> columns) {
  return std::ranges::any_of(columns,
                             [&](size_t i) { return !table.columns[i].found_type.empty(); });
}

class PgDatabase : public SqlDatabase {
 public:
  explicit PgDatabase(const SqlAccess& access) : connection_(access) {
    // A transaction keeps a lock on each table and index that it writes, all from one pool.
    constexpr size_t kLocksPerTable = 6;
    connection_.allow_long_statements();
    const SqlRow facts = connection_.query(
        "SELECT current_setting('max_identifier_length'), current_user, "
        "current_setting('server_version_num'), current_setting('max_connections')::bigint * "
        "current_setting('max_locks_per_transaction')::int")[0];
    const int version = std::stoi(facts[2]) / 10000;
    if (version < 12) {
      throw UsageError("PostgreSQL {} is too old; it takes 12 or later", version);
    }
    dialect_ = {.product = Product::postgresql,
                .longest_name = std::stoul(facts[0]),
                .reserved_columns = {"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"},
                .most_tables = std::stoul(facts[3]) / kLocksPerTable};
    user_ = facts[1];
    connection_.query(
        "SET TimeZone = 'UTC'; SET DateStyle = ISO; SET extra_float_digits = 3; SET jit = off; "
        "SET work_mem = '64MB'; SET temp_buffers = '64MB'; SET row_security = off; "
        "SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0; "
        "SET tcp_keepalives_idle = 60; SET tcp_keepalives_interval = 10");
    if (version >= 14) {
      // So that a killed run's statement ends soon, and its lock with it. Windows cannot do that.
      connection_.query(
          "SET idle_session_timeout = 0; DO 'BEGIN SET client_connection_check_interval = 500; "
          "EXCEPTION WHEN invalid_parameter_value THEN NULL; END'");
    }
    if (version >= 17) {
      connection_.query("SET transaction_timeout = 0");
    }
    if (!access.to_write) {
      connection_.query("SET default_transaction_read_only = on");
      return;
    }
    connection_.query(fmt::format("SET lock_timeout = '{}s'", access.timeout_seconds));
    connection_.query(
        "DO 'BEGIN SET session_replication_role = replica; "
        "EXCEPTION WHEN insufficient_privilege THEN NULL; END'");
    triggers_off_ = connection_.query("SHOW session_replication_role")[0][0] == "replica";
  }

  std::vector<SqlRow> query(const std::string& sql) override { return connection_.query(sql); }
  std::string literal(std::string_view text) override { return connection_.literal(text); }

  bool try_lock(const std::string& name) override { return lock("pg_try_advisory_lock", name); }
  bool is_locked(const std::string& name) override {
    return !lock("pg_try_advisory_xact_lock", name);
  }

  MappedType map_type(const NeutralType& type) override {
    switch (type.kind) {
      case Neutral::boolean:
        return {"boolean", Form::int8};
      case Neutral::uint8:
      case Neutral::int16:
        return {"smallint", Form::int16};
      case Neutral::int32:
        return {"integer", Form::int32};
      case Neutral::int64:
        return {"bigint", Form::int64};
      case Neutral::decimal:
        return {fmt::format("numeric({},{})", type.precision, type.scale), Form::pg_numeric};
      case Neutral::float32:
        return {"real", Form::float32};
      case Neutral::float64:
        return {"double precision", Form::float64};
      case Neutral::date:
        return {"date", Form::pg_date};
      case Neutral::time:
        return {"time", Form::pg_time};
      case Neutral::timestamp:
        return {"timestamp", Form::pg_timestamp};
      case Neutral::timestamp_offset:
        return {"timestamptz", Form::pg_timestamp};
      case Neutral::string:
        return {type.length == 0 ? "text" : fmt::format("varchar({})", type.length), Form::string};
      case Neutral::binary:
      case Neutral::opaque:
        return {"bytea", Form::bytes};
      case Neutral::uuid:
        return {"uuid", Form::uuid};
      case Neutral::geometry:
      case Neutral::geography:
        // PostGIS's geography has no curves, and changes SRIDs and coordinates that it dislikes.
        return {geometry_type(), geometry_type() == "text" ? Form::text : Form::ewkb};
      default:
        return {"text", Form::string};
    }
  }

  void fit(SqlTable& table) override {
    for (const SqlColumn& column : table.columns) {
      const SqlType type = column.source_type.id;
      if ((type == SqlType::geometry || type == SqlType::geography) && column.form == Form::text) {
        table.omissions.push_back(
            fmt::format("column {} is EWKT text, since the target has no PostGIS", column.name));
      }
    }
  }

  std::vector<std::string> prerequisites(const SqlTable& table) override {
    std::vector<std::string> statements;
    const std::string schema = dialect_.quoted(table.name.schema);
    if (query(fmt::format("SELECT to_regnamespace({})", literal(schema)))[0][0].empty()) {
      statements.push_back("CREATE SCHEMA IF NOT EXISTS " + schema);
    }
    if (std::ranges::count(table.columns, Form::ewkb, &SqlColumn::form) != 0) {
      statements.emplace_back("CREATE EXTENSION IF NOT EXISTS postgis");
    }
    return statements;
  }

  std::optional<FoundTable> inspect(const TableName& table) override {
    FoundTable found;
    for (SqlRow& row : query(fmt::format(
             "SELECT attname, format_type(atttypid, atttypmod), attgenerated FROM pg_attribute "
             "WHERE attrelid = to_regclass({}) AND attnum > 0 AND NOT attisdropped",
             literal(dialect_.quoted(table))))) {
      std::string type = absl::StrReplaceAll(row[1], {{"character varying", "varchar"},
                                                      {"(6) without time zone", ""},
                                                      {" without time zone", ""},
                                                      {"stamp(6) with time zone", "stamptz"},
                                                      {"stamp with time zone", "stamptz"}});
      found.columns.push_back({std::move(row[0]), std::move(type), !row[2].empty()});
    }
    return found.columns.empty() ? std::nullopt : std::optional(std::move(found));
  }

  void adapt(SqlColumn& column, const FoundColumn& found) override {
    if (found.type == column.type) {
      return;
    }
    if (column.form == Form::ewkb && is_pg_text(found.type)) {
      column.form = Form::text;
      column.type = "text";
    }
    const NeutralType source = neutral_type(column.source_type);
    const u32 length = type_arguments(found.type).first;
    const bool pads_alike =
        found.type.starts_with("character(") && source.padded && source.length == length;
    if (is_pg_text(column.type) && (is_pg_text(found.type) || pads_alike)) {
      column.type = pads_alike ? "bpchar" : "text";
      column.most_length = length;
    } else {
      column.found_type = found.type;
    }
  }

  void prepare_to_write(SqlTable& table) override {
    table.has_key_index = has_key_index(table);
    if (triggers_off_) {
      return;
    }
    const std::vector<SqlRow> triggers = query(fmt::format(
        "WITH r AS (SELECT to_regclass({0}) id UNION SELECT relid FROM pg_partition_tree({0})) "
        "SELECT coalesce(conname, tgname) FROM pg_trigger t LEFT JOIN pg_constraint c ON c.oid = "
        "tgconstraint WHERE tgrelid IN (SELECT id FROM r) AND tgenabled = 'O' UNION ALL "
        "SELECT rulename FROM pg_rewrite WHERE ev_class = to_regclass({0}) AND ev_enabled = 'O' "
        "AND ev_type <> '1'",
        literal(dialect_.quoted(table.name))));
    if (!triggers.empty()) {
      throw UsageError(
          "{} has the trigger, rule or foreign key {}, whose effects the log already holds. "
          "Switching it off needs a superuser, or: GRANT SET ON PARAMETER "
          "session_replication_role TO {}",
          table.name.text(), triggers[0][0], dialect_.quoted(user_));
    }
  }

  u64 write(const SqlTable& table, Action action, size_t rows, const ChunkSource& tuples) override {
    // libpq would copy a parameter whole, outside the memory budget.
    constexpr size_t kLargestParameters = 1 << 20;
    const size_t fewest = action == Action::insert                        ? kFewestToCopy
                          : action == Action::remove && table.key.empty() ? kFewestToMatchInOneScan
                                                                          : kFewestToJoin;
    if (rows >= fewest || needs_casts(table, table.columns_for(action))) {
      return write_together(table, action, tuples);
    }
    u64 found = 0;
    tuples([&](ByteView chunk) {
      const auto some = [&](const ChunkSink& sink) { sink(chunk); };
      found += chunk.size() > kLargestParameters ? write_together(table, action, some)
                                                 : write_each(table, action, some);
    });
    return found;
  }

  void write_ahead(const std::function<void()>& writes) override {
    claimed_ = 0;
    try {
      writes();
      check_claims();
      claimed_.reset();
    } catch (const RowRefused&) {
      claimed_.reset();
      connection_.discard();
      throw;
    }
  }

  void set_lazy_commits(bool lazy) override {
    query(lazy ? "SET synchronous_commit = off" : "RESET synchronous_commit");
  }

  void read(const SqlTable& table, std::span<const size_t> labels,
            const std::function<void(Tuple)>& visit) override {
    connection_.copy_out(fmt::format("SELECT {}, {} FROM {} t", in_our_types(table),
                                     dialect_.list(table, labels, "left(@::text, 200)"),
                                     dialect_.quoted(table.name)),
                         visit);
  }

  void advance_identity(const TableName& table, const std::string& column, i64 highest) override {
    const std::string name = dialect_.quoted(table);
    const std::vector<SqlRow> sequence =
        query(fmt::format("SELECT pg_get_serial_sequence({0}, attname) FROM pg_attribute WHERE "
                          "attrelid = to_regclass({0}) AND attname = {1}",
                          literal(name), literal(column)));
    if (!sequence.empty() && !sequence[0][0].empty()) {
      query(fmt::format(
          "SELECT setval({0}, v) FROM (SELECT greatest(max({1})::bigint, {2}) v FROM {3}) m "
          "WHERE v >= (SELECT last_value FROM {4})",
          literal(sequence[0][0]), dialect_.quoted(column), highest, name, sequence[0][0]));
    }
  }

 private:
  bool lock(const char* function, const std::string& name) {
    return query(fmt::format("SELECT {}(hashtextextended({}, 0))", function,
                             literal(name)))[0][0] == "t";
  }

  // PostGIS's type if it is installed or we may install it, or else text.
  const std::string& geometry_type() {
    if (geometry_type_.empty()) {
      geometry_type_ = query(
          "SELECT coalesce((SELECT format_type(t.oid, NULL) FROM pg_type t, pg_extension e WHERE "
          "extname = 'postgis' AND typnamespace = extnamespace AND typname = 'geometry'), "
          "(SELECT 'geometry' FROM pg_available_extensions WHERE name = 'postgis' AND "
          "current_setting('is_superuser')::bool), 'text')")[0][0];
    }
    return geometry_type_;
  }

  bool has_key_index(const SqlTable& table) {
    const auto name = [&](std::string* out, size_t i) { *out += literal(table.columns[i].name); };
    return !table.key.empty() &&
           !query(fmt::format(
                      "SELECT FROM pg_index WHERE indrelid = to_regclass({}) AND "
                      "indisunique AND indisvalid AND indpred IS NULL AND indkey::int2[] <@ "
                      "ARRAY(SELECT attnum FROM pg_attribute WHERE attrelid = indrelid AND "
                      "attname IN ({}))",
                      literal(dialect_.quoted(table.name)), absl::StrJoin(table.key, ", ", name)))
                .empty();
  }

  u64 write_each(const SqlTable& table, Action action, const ChunkSource& tuples) {
    const std::span<const size_t> columns = table.columns_for(action);
    const auto parameter = [&](size_t field) {
      return fmt::format("${}::{}", field + 1, table.columns[columns[field]].type);
    };
    const std::string sql = action == Action::remove && table.key.empty()
                                ? delete_equal_row(table, parameter)
                                : row_statement(dialect_, table, action, parameter);
    u64 rows = 0;
    for_each_tuple(tuples, [&](Tuple fields) {
      connection_.send_ahead(sql, fields);
      ++rows;
    });
    if (!claimed_) {
      return connection_.settle().rows;
    }
    *claimed_ += rows;
    return rows;
  }

  void check_claims() {
    if (claimed_) {
      connection_.settle().require(std::exchange(*claimed_, 0));
    }
  }

  u64 write_together(const SqlTable& table, Action action, const ChunkSource& tuples) {
    constexpr size_t kMostKeptStages = 64;
    check_claims();
    const std::span<const size_t> columns = table.columns_for(action);
    if (action == Action::insert && !needs_casts(table, columns)) {
      return connection_.copy_in(
          fmt::format("{} ({})", dialect_.quoted(table.name), dialect_.list(table, columns)),
          tuples);
    }
    std::string definitions;
    for (const size_t i : columns) {
      definitions += fmt::format("{}{} {}", definitions.empty() ? "" : ", ",
                                 dialect_.quoted(table.columns[i].name), table.columns[i].type);
    }
    // A table that is dropped stays locked until the commit, so these are used again.
    const std::string stage = "pg_temp.trnkit_" + fingerprint(definitions);
    if (kept_stages_.size() < kMostKeptStages) {
      kept_stages_.insert(stage);
    }
    connection_.modify(fmt::format("CREATE TEMP TABLE IF NOT EXISTS {} ({})", stage, definitions));
    connection_.copy_in(stage, tuples);
    require_lossless_casts(table, columns, stage);
    // Staged keys lie close together. Not knowing that, the planner would read the whole table.
    const std::string plan = fmt::format("SET enable_hashjoin = {0}; SET enable_mergejoin = {0}; ",
                                         !table.has_key_index);
    const u64 found = connection_.modify(plan + (action == Action::remove && table.key.empty()
                                                     ? delete_equal_rows(table, stage)
                                                     : join(table, action, stage)));
    connection_.modify(fmt::format("RESET enable_hashjoin; RESET enable_mergejoin; {} {}",
                                   kept_stages_.contains(stage) ? "TRUNCATE" : "DROP TABLE",
                                   stage));
    return found;
  }

  void require_lossless_casts(const SqlTable& table, std::span<const size_t> columns,
                              const std::string& stage) {
    for (const size_t i : columns) {
      const SqlColumn& column = table.columns[i];
      if (column.found_type.empty()) {
        continue;
      }
      std::string problem = "it would change the value";
      try {
        if (query(fmt::format("SELECT FROM {3} WHERE {0}::{1}::{2}::text IS "
                              "DISTINCT FROM {0}::text LIMIT 1",
                              dialect_.quoted(column.name), column.found_type, column.type, stage))
                .empty()) {
          continue;
        }
      } catch (const RowRefused& refusal) {
        problem = refusal.what();
      }
      throw RowRefused(RowRefused::Cause::value,
                       fmt::format("column {} is {}: {}; make it {}", column.name,
                                   column.found_type, problem, column.type));
    }
  }

  std::string join(const SqlTable& table, Action action, const std::string& stage) const {
    const auto each = [&](std::span<const size_t> columns, const char* left,
                          const char* separator) {
      std::string text;
      for (const size_t i : columns) {
        const SqlColumn& column = table.columns[i];
        const std::string name = dialect_.quoted(column.name);
        text += fmt::format("{}{}s.{}{}{}", text.empty() ? "" : separator,
                            left == nullptr ? "" : left + name + " = ", name,
                            column.found_type.empty() ? "" : "::", column.found_type);
      }
      return text;
    };
    const std::string name = dialect_.quoted(table.name);
    const std::string match = table.key.empty() ? "true" : each(table.key, "t.", " AND ");
    if (action == Action::insert) {
      return fmt::format("INSERT INTO {} ({}) OVERRIDING SYSTEM VALUE SELECT {} FROM {} s", name,
                         dialect_.list(table, table.all), each(table.all, nullptr, ", "), stage);
    }
    if (action == Action::update) {
      return fmt::format("UPDATE {} t SET {} FROM {} s WHERE {}", name,
                         each(updated_columns(table), "", ", "), stage, match);
    }
    return fmt::format("DELETE FROM {} t USING {} s WHERE {}", name, stage, match);
  }

  // As many of each row as are staged. Rows compare as text: that is exact, takes NULL for a value,
  // and works for every type.
  std::string delete_equal_rows(const SqlTable& table, const std::string& stage) const {
    return fmt::format(
        "DELETE FROM {0} d USING (SELECT t.tableoid part, t.ctid place, s.n, row_number() OVER "
        "(PARTITION BY s.k) nth FROM {0} t JOIN (SELECT ROW({1})::text k, count(*) n FROM "
        "{3} r GROUP BY 1) s ON ROW({2})::text = s.k) m "
        "WHERE d.tableoid = m.part AND d.ctid = m.place AND m.nth <= m.n",
        dialect_.quoted(table.name), dialect_.list(table, table.all, "r.@"), in_our_types(table),
        stage);
  }

  // The comparisons of single columns only spare most rows the conversion to text.
  template <class Parameter>
  std::string delete_equal_row(const SqlTable& table, Parameter parameter) const {
    std::string quick;
    std::vector<std::string> values;
    for (const size_t i : table.all) {
      const SqlColumn& column = table.columns[i];
      values.push_back(parameter(i));
      if (column.form != Form::ewkb) {
        quick += fmt::format("(t.{0} = {1} OR {1} IS NULL) AND ", dialect_.quoted(column.name),
                             values.back());
      }
    }
    return fmt::format(
        "DELETE FROM {0} WHERE (tableoid, ctid) = (SELECT t.tableoid, t.ctid FROM {0} t WHERE {1}"
        "ROW({2})::text = ROW({3})::text LIMIT 1)",
        dialect_.quoted(table.name), quick, in_our_types(table), absl::StrJoin(values, ", "));
  }

  // The columns of the table `t`.
  std::string in_our_types(const SqlTable& table) const {
    std::string text;
    for (const SqlColumn& column : table.columns) {
      text += fmt::format("{}t.{}{}", text.empty() ? "" : ", ", dialect_.quoted(column.name),
                          column.found_type.empty() ? "" : "::" + column.type);
    }
    return text;
  }

  PgConnection connection_;
  std::string user_;
  bool triggers_off_ = false;
  std::string geometry_type_;
  std::set<std::string> kept_stages_;
  std::optional<u64> claimed_;  // while writing ahead: the rows whose answers are not checked yet
};

}  // namespace

std::unique_ptr<SqlDatabase> connect_postgresql(const SqlAccess& access) {
  return std::make_unique<PgDatabase>(access);
}

}  // namespace trnkit
