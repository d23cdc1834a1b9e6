// The benchmark's workloads. A row follows from its id and version, so a table of any size takes
// two bytes of memory for each row.
#include <algorithm>
#include <utility>

#include <absl/time/civil_time.h>

#include "base/error.hpp"
#include "testdata/workloads/script.hpp"

namespace trnkit::testdata {
namespace {

constexpr u64 kNewestRows = 20'000;
constexpr u64 kRowsInLoadTransaction = 10'000;
constexpr size_t kWideColumns = 200;
constexpr const char* kStatuses[] = {"new", "paid", "packed", "shipped", "delivered", "returned"};
constexpr const char* kWideTypes[] = {"int", "varchar(20)", "decimal(9,2)", "date", "bit"};

struct OrdersMix {
  u64 inserts = 50;  // per cent, like the next three
  u64 deletes = 10;
  u64 newest = 80;
  u64 rollbacks = 1;
  u64 changes_in_transaction = 10;
  size_t sessions = 4;
  size_t tables = 1;
};

OrdersMix mix_of(const std::string& name) {
  if (name == "inserts") {
    return {.inserts = 100, .rollbacks = 0, .changes_in_transaction = 1000, .sessions = 2};
  }
  if (name.starts_with("huge")) {
    return {.inserts = 100,
            .rollbacks = name == "huge" ? 0U : 100U,
            .changes_in_transaction = ~u64{0} / 2,
            .sessions = 1};
  }
  if (name == "uniform") {
    return {.inserts = 0, .deletes = 0, .newest = 0};
  }
  return {.changes_in_transaction = name == "commits" ? 1U : 10U,
          .tables = name == "tables" ? 5000U : 1U};
}

class OrdersScript : public Script {
 public:
  OrdersScript(Database& db, const WorkloadOptions& options)
      : db_(db),
        name_(options.name),
        seed_(scramble(options.server.seed)),
        dice_(seed_),
        mix_(mix_of(name_)),
        sessions_(mix_.sessions) {}

  void set_up(u64 rows) override {
    TableDef def = definition();
    remembers_ = def.remember_rows;
    for (size_t i = 0; i < mix_.tables; ++i) {
      def.name = tables_.emplace_back(mix_.tables == 1 ? "dbo.orders"
                                                       : fmt::format("dbo.orders_{:04}", i));
      db_.create_table(def);
    }
    for (u64 id = 1; id <= rows; db_.checkpoint()) {
      Transaction load = db_.begin({.name = "INSERT", .never_rolls_back = true});
      for (const u64 end = std::min(rows + 1, id + kRowsInLoadTransaction); id < end; ++id) {
        load.insert(table_of(id), row(id, 1));
      }
      load.commit();
    }
    orders_.resize(rows + 1, {1, 0});
    orders_[0].version = 0;
  }

  // A session takes its whole share of the changes when it begins, so the count comes out exact.
  Progress step(u64 wanted, double share) override {
    const auto number = static_cast<u8>(1 + dice_.below(sessions_.size()));
    Client& client = sessions_[number - 1];
    if (!client.transaction) {
      client.left = std::min(mix_.changes_in_transaction,
                             share < 0 ? 10 : wanted - std::min(wanted, promised_));
      if (client.left == 0) {
        return {};
      }
      client.rolls_back = dice_.percent(share < 0 ? 25 : mix_.rollbacks);
      client.promised = !client.rolls_back || is_huge() ? client.left : 0;
      promised_ += client.promised;
      client.transaction = db_.begin({.never_rolls_back = !client.rolls_back});
    }
    const u64 burst = std::min(client.left, 1 + dice_.below(8));
    for (u64 i = 0; i < burst; ++i) {
      change_a_row(client, number);
    }
    client.left -= burst;
    const u64 counted = is_huge() ? burst : client.left == 0 ? client.promised : 0;
    promised_ -= counted;
    if (client.left != 0) {
      return {counted, 0};
    }
    end(client);
    return {counted, 1};
  }

  void finish() override {
    for (Client& client : sessions_) {
      if (client.transaction) {
        end(client);
      }
    }
  }

 private:
  struct Order {
    u8 version;  // 0 if there is no such row
    u8 holder;
  };
  struct Client {
    std::optional<Transaction> transaction;
    u64 left = 0;
    u64 promised = 0;
    bool rolls_back = false;
    std::vector<std::pair<u64, u8>> held;  // ids, with their committed versions
  };

  bool is_huge() const { return mix_.sessions == 1; }
  const std::string& table_of(u64 id) const { return tables_[id % tables_.size()]; }

  TableDef definition() const {
    TableDef def{.columns = {{"id", "bigint"},
                             {"cust", "int"},
                             {"qty", "int"},
                             {"price", "decimal(12,2)"},
                             {"at", "datetime2(6)"},
                             {"status", "varchar(20)"},
                             {"note", "nvarchar(100)"}},
                 .key = {"id"},
                 .heap = name_ == "heap",
                 .compression = name_ == "compressed" ? RowCompression::page : RowCompression::none,
                 .remember_rows = name_ == "heap" || name_ == "lob"};
    if (mix_.tables == 1) {
      def.indexes.push_back({"IX_orders_cust", {"cust"}});
    }
    if (name_ == "lob") {
      def.columns.push_back({"body", "varchar(max)"});
    }
    while (name_ == "wide" && def.columns.size() < kWideColumns) {
      def.columns.push_back(
          {fmt::format("c{}", def.columns.size()), kWideTypes[def.columns.size() % 5]});
    }
    return def;
  }

  Row row(u64 id, u8 version) const {
    Dice fixed(seed_ + id);
    const u64 changing = fixed.below(1000) + version;
    const absl::CivilSecond at = absl::CivilSecond(2026) + static_cast<i64>(id);
    Row values;
    values.reserve(8);
    values.emplace_back(id);
    values.emplace_back(1 + fixed.below(100'000));
    values.emplace_back(1 + changing % 20);
    values.emplace_back(fmt::format("{}.{:02}", 1 + fixed.below(500) + version, changing % 100));
    values.emplace_back(fmt::format("{}-{:02}-{:02}T{:02}:{:02}:{:02}.{:06}", at.year(), at.month(),
                                    at.day(), at.hour(), at.minute(), at.second(),
                                    fixed.below(1'000'000)));
    values.emplace_back(kStatuses[(version - 1) % std::size(kStatuses)]);
    values.emplace_back(random_words(fixed, name_ == "heap" ? 20 + 30 * ((version - 1) % 3) : 37));
    if (name_ == "lob") {
      Dice body(seed_ + id * 256 + version / 2);
      values.emplace_back(random_words(body, size_t{256} << body.below(9)));
    }
    while (name_ == "wide" && values.size() < kWideColumns) {
      values.push_back(
          wide_value(values.size(), fixed.next() + (values.size() % 40 == 0 ? version : 0)));
    }
    return values;
  }

  static Datum wide_value(size_t column, u64 number) {
    switch (number % 8 == 0 ? 5 : column % 5) {
      case 0:
        return number % 1'000'000;
      case 1:
        return kStatuses[number % std::size(kStatuses)];
      case 2:
        return fmt::format("{}.{:02}", number % 10'000, number / 7 % 100);
      case 3:
        return fmt::format("2025-{:02}-{:02}", 1 + number % 12, 1 + number / 13 % 28);
      case 4:
        return number % 3 == 0;
      default:
        return {};
    }
  }

  // 0 if none is found.
  u64 free_row(u8 client) {
    for (int attempt = 0; attempt < 20; ++attempt) {
      const u64 span =
          dice_.percent(mix_.newest) ? std::min<u64>(kNewestRows, orders_.size()) : orders_.size();
      const u64 id = orders_.size() - 1 - dice_.below(span);
      if (orders_[id].version != 0 && (orders_[id].holder == 0 || orders_[id].holder == client)) {
        return id;
      }
    }
    return 0;
  }

  void change_a_row(Client& client, u8 number) {
    const u64 kind = dice_.below(100);
    u64 id = kind < mix_.inserts ? 0 : free_row(number);
    if (id == 0) {
      id = orders_.size();
      orders_.push_back({0, 0});
    }
    Order& order = orders_[id];
    if (std::exchange(order.holder, number) == 0) {
      client.held.emplace_back(id, order.version);
    }
    const u8 before = order.version;
    const bool deletes = before != 0 && kind < mix_.inserts + mix_.deletes;
    order.version = deletes ? 0 : before % 255 + 1;
    Transaction& transaction = *client.transaction;
    const std::string& table = table_of(id);
    if (before == 0) {
      transaction.insert(table, row(id, order.version));
    } else if (deletes) {
      remembers_ ? transaction.remove(table, id - 1)
                 : transaction.remove_known(table, row(id, before));
    } else if (remembers_) {
      transaction.update(table, id - 1, row(id, order.version));
    } else {
      transaction.update_known(table, row(id, before), row(id, order.version));
    }
  }

  void end(Client& client) {
    client.rolls_back ? client.transaction->roll_back() : client.transaction->commit();
    for (const auto& [id, version] : client.held) {
      orders_[id] = {client.rolls_back ? version : orders_[id].version, 0};
    }
    client.held.clear();
    client.transaction.reset();
  }

  Database& db_;
  std::string name_;
  u64 seed_;
  Dice dice_;
  OrdersMix mix_;
  std::vector<Client> sessions_;
  std::vector<std::string> tables_;
  bool remembers_ = false;
  std::vector<Order> orders_;  // by id
  u64 promised_ = 0;
};

}  // namespace

std::unique_ptr<Script> make_orders_script(Database& db, const WorkloadOptions& options) {
  return std::make_unique<OrdersScript>(db, options);
}

}  // namespace trnkit::testdata
