// PostgreSQL: the settings of a connection, its locks, and what its catalog says.
#include <algorithm>
#include <set>

#include <absl/strings/str_replace.h>

#include "apply/targets/postgresql/row_writer.hpp"
#include "apply/targets/postgresql/types.hpp"

namespace trnkit {
namespace {

class PgDatabase : public SqlDatabase {
 public:
  explicit PgDatabase(const SqlAccess& access) : connection_(access) {
    // A transaction keeps a lock on each table and index that it writes, all from one pool.
    constexpr size_t kLocksPerTable = 6;
    connection_.allow_long_statements();
    const SqlRow facts = connection_.query(
        "SELECT current_setting('max_identifier_length'), current_user, "
        "current_setting('server_version_num'), current_setting('max_connections')::bigint * "
        "current_setting('max_locks_per_transaction')::int, getdatabaseencoding()")[0];
    const int version = std::stoi(facts[2]) / 10000;
    if (version < 12) {
      throw UsageError("PostgreSQL {} is too old; it takes 12 or later", version);
    }
    dialect_ = {.product = Product::postgresql,
                .longest_name = std::stoul(facts[0]),
                .reserved_columns = {"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"},
                .most_tables = std::stoul(facts[3]) / kLocksPerTable};
    user_ = facts[1];
    counts_bytes_ = facts[4] == "SQL_ASCII";
    configure(version, access);
  }

  std::vector<SqlRow> query(const std::string& sql) override { return connection_.query(sql); }
  std::string literal(std::string_view text) override { return connection_.literal(text); }

  bool try_lock(const std::string& name) override { return lock("pg_try_advisory_lock", name); }
  bool is_locked(const std::string& name) override {
    return !lock("pg_try_advisory_xact_lock", name);
  }

  MappedType map_type(const NeutralType& type) override {
    if (type.kind == Neutral::geometry || type.kind == Neutral::geography) {
      // PostGIS's geography has no curves, and changes SRIDs and coordinates that it dislikes.
      return {geometry_type(), geometry_type() == "text" ? Form::text : Form::ewkb};
    }
    if (type.kind == Neutral::string && counts_bytes_) {
      return {"text", Form::string};
    }
    return pg_type(type);
  }

  void fit(SqlTable& table) override { fit_to_pg(table); }

  std::vector<std::string> prerequisites(const SqlTable& table) override {
    std::vector<std::string> statements;
    const std::string schema = dialect_.quoted(table.name.schema);
    if (!has_schema(schema)) {
      statements.push_back("CREATE SCHEMA IF NOT EXISTS " + schema);
    }
    if (std::ranges::contains(table.columns, Form::ewkb, &SqlColumn::form)) {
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

  void adapt(SqlColumn& column, const FoundColumn& found) override { adapt_to_pg(column, found); }

  void prepare_to_write(SqlTable& table) override {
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
    return writer_.write(table, action, rows, tuples);
  }
  void write_ahead(const std::function<void()>& writes) override { writer_.write_ahead(writes); }

  void set_lazy_commits(bool lazy) override {
    query(lazy ? "SET synchronous_commit = off" : "RESET synchronous_commit");
  }

  void read(const SqlTable& table, std::span<const size_t> labels,
            const std::function<void(Tuple)>& visit) override {
    connection_.copy_out(
        fmt::format("SELECT {}, {} FROM {} t", pg_columns_in_our_types(dialect_, table),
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
  void configure(int version, const SqlAccess& access) {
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

  bool lock(const char* function, const std::string& name) {
    return query(fmt::format("SELECT {}(hashtextextended({}, 0))", function,
                             literal(name)))[0][0] == "t";
  }

  bool has_schema(const std::string& quoted) {
    if (!schemas_.contains(quoted) &&
        !query(fmt::format("SELECT to_regnamespace({})", literal(quoted)))[0][0].empty()) {
      schemas_.insert(quoted);
    }
    return schemas_.contains(quoted);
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

  PgConnection connection_;
  PgRowWriter writer_{connection_, dialect_};
  std::string user_;
  bool counts_bytes_ = false;  // for the length of a varchar, to which a cast would cut
  bool triggers_off_ = false;
  std::string geometry_type_;
  std::set<std::string> schemas_;  // that were seen to exist
};

}  // namespace

std::unique_ptr<SqlDatabase> connect_postgresql(const SqlAccess& access) {
  return std::make_unique<PgDatabase>(access);
}

}  // namespace trnkit
