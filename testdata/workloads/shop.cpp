// The sample of the README: orders come in and move on, an import is rolled back, a column is
// added, and someone deletes order lines with the wrong WHERE clause.
#include <utility>

#include "base/error.hpp"
#include "testdata/storage/clock.hpp"
#include "testdata/workloads/script.hpp"

namespace trnkit::testdata {
namespace {

constexpr const char* kCustomers = "sales.Customers";
constexpr const char* kOrders = "sales.Orders";
constexpr const char* kOrderLines = "sales.OrderLines";
constexpr const char* kProducts = "dbo.Products";
constexpr const char* kStores = "dbo.Stores";

constexpr const char* kGivenNames[] = {"Ana",  "Björn", "Chen", "Dmitri", "Élodie",
                                       "Femi", "Grace", "Hiro", "Inês",   "Łukasz"};
constexpr const char* kFamilyNames[] = {"Adeyemi", "Brown", "García", "Müller", "Novák",
                                        "O'Neill", "Sato",  "Yılmaz", "王"};
constexpr const char* kGoods[] = {"Kettle", "Teapot", "Mug",     "Grinder",
                                  "Scale",  "Filter", "Thermos", "Tray"};
constexpr const char* kColours[] = {"black", "white", "red", "steel", "green"};
constexpr size_t kProductCount = std::size(kGoods) * std::size(kColours);
constexpr size_t kStoreCount = 3;
constexpr size_t kStatusColumn = 4;
constexpr size_t kStockColumn = 5;

std::string in_dollars(u64 cents) { return fmt::format("{}.{:02}", cents / 100, cents % 100); }
u64 cents_of_product(u64 product) { return 450 + scramble(product) % 60 * 100; }

class ShopScript : public Script {
 public:
  ShopScript(Database& db, const WorkloadOptions& options) : db_(db), dice_(options.server.seed) {}

  void set_up(u64 rows) override {
    create_tables();
    db_.create_user("webshop");
    db_.create_user("support");
    Transaction load = db_.begin();
    load.insert(kStores,
                {1, "Pike Place", "SRID=4326;POINT (-122.342 47.609)",
                 "SRID=0;POLYGON ((0 0, 12 0, 12 8, 0 8, 0 0))", "08:00:00", "2019-04-01"});
    load.insert(kStores,
                {2, "Ballard", "SRID=4326;POINT (-122.384 47.668)",
                 "SRID=0;POLYGON ((0 0, 9 0, 9 6.5, 0 6.5, 0 0))", "09:30:00", "2022-10-15"});
    load.insert(kStores, {3, "Online", nullptr, nullptr, nullptr, "2020-03-20"});
    for (size_t i = 0; i < kProductCount; ++i) {
      const char* colour = kColours[i % std::size(kColours)];
      load.insert(kProducts,
                  {i + 1, fmt::format("SKU-{:04}", i + 1),
                   fmt::format("{}, {}", kGoods[i / std::size(kColours)], colour),
                   in_dollars(cents_of_product(i + 1)),
                   fmt::format("{}", 0.25 * static_cast<double>(1 + i % 7)), 500,
                   fmt::format(R"(<details colour="{}"><care>hand wash</care></details>)", colour),
                   i % 4 == 0 ? dice_.bytes(24) : Datum()});
    }
    while (customers_ < std::max<u64>(rows, 1)) {
      add_customer(load);
    }
    for (u64 i = 0; i < rows; ++i) {
      add_order(load);
    }
    load.commit();
  }

  Progress step(u64 /*wanted*/, double share) override {
    if (share >= 0.3 + 0.25 * chapter_ && chapter_ < 3) {
      finish();
      ++chapter_;
      return {chapter_ == 1   ? fail_an_import()
              : chapter_ == 2 ? add_loyalty_points()
                              : delete_too_much(),
              1};
    }
    if (!checkout_) {
      checkout_ = db_.begin({.name = "checkout", .login = "webshop"});
      return {add_order(*checkout_), 0};
    }
    if (dice_.percent(40)) {
      finish();
      return {0, 1};
    }
    Transaction statement = db_.begin({.name = "UPDATE", .login = "webshop"});
    const u64 changes =
        dice_.percent(25) ? change_a_customer(statement) : advance_an_order(statement);
    statement.commit();
    return {changes, 1};
  }

  void finish() override {
    if (checkout_) {
      std::exchange(checkout_, std::nullopt)->commit();
    }
  }

 private:
  void create_tables() {
    const ColumnDef id{.name = "Id", .type = "int", .identity = true};
    db_.create_table({.name = kStores,
                      .columns = {id,
                                  {"Name", "nvarchar(50)", false},
                                  {"Location", "geography"},
                                  {"FloorPlan", "geometry"},
                                  {"OpensAt", "time(0)"},
                                  {"Since", "date"}},
                      .key = {"Id"}});
    db_.create_table({.name = kProducts,
                      .columns = {id,
                                  {"Sku", "char(8)", false},
                                  {"Name", "nvarchar(100)", false},
                                  {"Price", "money", false},
                                  {"WeightKg", "real"},
                                  {"Stock", "int", false},
                                  {"Details", "xml"},
                                  {"Thumbnail", "varbinary(max)"}},
                      .key = {"Id"},
                      .indexes = {{"UX_Products_Sku", {"Sku"}, true}}});
    db_.create_table({.name = kCustomers,
                      .columns = {id,
                                  {"Name", "nvarchar(100)", false},
                                  {"Email", "varchar(200)"},
                                  {"Token", "uniqueidentifier"},
                                  {"Newsletter", "bit", false},
                                  {"Home", "geography"},
                                  {"Joined", "datetimeoffset(0)"}},
                      .key = {"Id"}});
    db_.create_table({.name = kOrders,
                      .columns = {id,
                                  {"CustomerId", "int", false},
                                  {"StoreId", "int", false},
                                  {"PlacedAt", "datetime2(3)", false},
                                  {"Status", "varchar(12)", false},
                                  {"Total", "decimal(9,2)", false},
                                  {"Note", "nvarchar(max)"}},
                      .key = {"Id"},
                      .indexes = {{"IX_Orders_CustomerId", {"CustomerId"}}}});
    db_.create_table({.name = kOrderLines,
                      .columns = {{"OrderId", "int"},
                                  {"Line", "smallint"},
                                  {"ProductId", "int", false},
                                  {"Quantity", "tinyint", false},
                                  {"UnitPrice", "decimal(9,2)", false}},
                      .key = {"OrderId", "Line"}});
    Transaction keys = db_.begin({.name = "ALTER TABLE"});
    keys.add_foreign_key(kOrders, "CustomerId", kCustomers);
    keys.add_foreign_key(kOrders, "StoreId", kStores);
    keys.add_foreign_key(kOrderLines, "OrderId", kOrders);
    keys.add_foreign_key(kOrderLines, "ProductId", kProducts);
    keys.commit();
  }

  std::string home() {
    const i64 west = dice_.between(250, 399);
    return fmt::format("SRID=4326;POINT (-122.{}1 47.{}9)", west, dice_.between(500, 730));
  }

  void add_customer(Transaction& transaction) {
    const std::string given = dice_.pick(kGivenNames);
    const std::string now = spell_time(db_.now());
    ++customers_;
    Row row{customers_,
            given + " " + dice_.pick(kFamilyNames),
            fmt::format("customer{}@example.com", customers_),
            random_value(dice_, parse_type("uniqueidentifier")),
            dice_.percent(40),
            dice_.percent(80) ? home() : Datum(),
            now.substr(0, 19) + now.substr(23)};
    row.resize(db_.definition(kCustomers).columns.size(), 0);
    transaction.insert(kCustomers, std::move(row));
  }

  u64 add_order(Transaction& transaction) {
    std::vector<Row> lines;
    u64 total = 0;
    ++orders_;
    for (u64 line = 1, count = 1 + dice_.below(3); line <= count; ++line) {
      const u64 product = 1 + dice_.below(kProductCount);
      const u64 quantity = 1 + dice_.below(3);
      total += quantity * cents_of_product(product);
      lines.push_back({orders_, line, product, quantity, in_dollars(cents_of_product(product))});
      const u64 stock = std::stoull((*db_.row(kProducts, product - 1))[kStockColumn].text);
      transaction.set(kProducts, product - 1, "Stock", (stock < quantity ? 500 : stock) - quantity);
    }
    transaction.insert(kOrders, {orders_, 1 + dice_.below(customers_), 1 + dice_.below(kStoreCount),
                                 spell_time({db_.now().local}), "new", in_dollars(total),
                                 dice_.percent(20) ? random_words(dice_, 20) : Datum()});
    for (const Row& line : lines) {
      transaction.insert(kOrderLines, line);
    }
    return 1 + 2 * lines.size();
  }

  u64 change_a_customer(Transaction& transaction) {
    const RowId customer = dice_.below(customers_);
    transaction.set(kCustomers, customer, "Home", home());
    if (dice_.percent(50)) {
      add_customer(transaction);
      return 2;
    }
    return 1;
  }

  u64 advance_an_order(Transaction& transaction) {
    const RowId order = orders_ - 1 - dice_.below(std::min<u64>(orders_, 40));
    const std::string status = (*db_.row(kOrders, order))[kStatusColumn].text;
    if (status == "delivered" || !transaction.can_change(kOrders, order)) {
      return 0;
    }
    transaction.set(kOrders, order, "Status",
                    status == "new"    ? "paid"
                    : status == "paid" ? "shipped"
                                       : "delivered");
    return 1;
  }

  u64 fail_an_import() {
    Transaction prices = db_.begin({.name = "price_import"});
    for (RowId product = 0; product < kProductCount; ++product) {
      prices.set(kProducts, product, "Price", "0");
    }
    prices.roll_back();
    return 0;
  }

  u64 add_loyalty_points() {
    Transaction release = db_.begin({.name = "release_2", .marked = true});
    release.add_column(kCustomers,
                       {.name = "LoyaltyPoints", .type = "int", .nullable = false, .fill = 0});
    release.set(kCustomers, 0, "LoyaltyPoints", 100);
    release.commit();
    return 1;
  }

  // It was meant for one order, but says OrderId <= 42 instead of OrderId = 42.
  u64 delete_too_much() {
    Transaction mistake = db_.begin({.name = "DELETE", .login = "support"});
    RowId line = 0;
    while (line < db_.row_ids(kOrderLines) &&
           std::stoull((*db_.row(kOrderLines, line))[0].text) <= 42) {
      mistake.remove(kOrderLines, line++);
    }
    mistake.commit();
    return line;
  }

  Database& db_;
  Dice dice_;
  u64 customers_ = 0;
  u64 orders_ = 0;
  int chapter_ = 0;
  std::optional<Transaction> checkout_;
};

}  // namespace

std::unique_ptr<Script> make_shop_script(Database& db, const WorkloadOptions& options) {
  return std::make_unique<ShopScript>(db, options);
}

}  // namespace trnkit::testdata
