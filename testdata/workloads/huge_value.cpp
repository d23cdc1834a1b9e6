// One large value is inserted, overwritten in part, and deleted.
#include "base/error.hpp"
#include "testdata/workloads/script.hpp"

namespace trnkit::testdata {
namespace {

class HugeValueScript : public Script {
 public:
  explicit HugeValueScript(Database& db) : db_(db) {}

  void set_up(u64 megabytes) override {
    constexpr u64 kMostMegabytes = 2047;
    if (megabytes == 0 || megabytes > kMostMegabytes) {
      throw UsageError("--rows is the value's size here: from 1 to {} megabytes", kMostMegabytes);
    }
    size_ = megabytes << 20;
    db_.create_table(
        {.name = kTable, .columns = {{"id", "int"}, {"body", "varchar(max)"}}, .key = {"id"}});
  }

  Progress step(u64 /*wanted*/, double share) override {
    if (share < 0) {
      return {};
    }
    Transaction transaction = db_.begin({.never_rolls_back = true});
    if (const u64 turn = steps_++ % 3; turn == 0) {
      row_ = transaction.insert(kTable, {1, numbered_text()});
    } else if (turn == 1) {
      transaction.write_part(kTable, row_, "body", size_ / 2, "overwritten");
    } else {
      transaction.remove(kTable, row_);
    }
    transaction.commit();
    return {1, 1};
  }

  void finish() override {}

 private:
  static constexpr const char* kTable = "dbo.documents";

  // Each 16 bytes state their own offset.
  std::string numbered_text() const {
    std::string text;
    text.reserve(size_);
    while (text.size() < size_) {
      text += fmt::format("{:015} ", text.size());
    }
    return text;
  }

  Database& db_;
  u64 size_ = 0;
  u64 steps_ = 0;
  RowId row_ = 0;
};

}  // namespace

std::unique_ptr<Script> make_huge_value_script(Database& db, const WorkloadOptions& /*options*/) {
  return std::make_unique<HugeValueScript>(db);
}

}  // namespace trnkit::testdata
