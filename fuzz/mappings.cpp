// DMS's table mappings and task settings. Rules that parse are applied to a table and a row.
#include "apply/mapping/mapper.hpp"
#include "apply/mapping/task_settings.hpp"
#include "fuzz/harness.hpp"

using namespace trnkit;

namespace {

struct Sample {
  Sample() {
    add("id", {SqlType::integer, 4}, std::string_view("\7\0\0\0", 4));
    add("price", {SqlType::decimal, 5, 9, 2}, std::string_view("\1\x39\x30\0\0", 5));
    add("ratio", {SqlType::double_precision, 8}, std::string_view("\0\0\0\0\0\0\xf8\x3f", 8));
    add("day", {SqlType::date, 3}, "\x10\x40\x0b");
    add("name", {SqlType::nvarchar, 20}, std::string_view("1\0002\0", 4));
    add("data", {SqlType::varbinary, ColumnType::kMax}, "\xff\x01");
    table.key = {0};
    layout.emplace(stored, stored.size(), false);
  }

  void add(const char* name, const ColumnType& type, std::string_view value) {
    const size_t opened = open_attachment(cells, stored.size());
    cells.append(value);
    close_attachment(cells, opened, CellState::value);
    const auto number = static_cast<i16>(stored.size() + 1);
    stored.push_back({type, static_cast<i16>(-number), static_cast<u16>(number)});
    table.columns.push_back({.name = name, .id = number, .type = type});
  }

  Table table = {.schema = "dbo", .name = "orders"};
  std::vector<StoredColumn> stored;
  std::optional<RowLayout> layout;
  Buffer cells;
};

void map_sample(const std::string& rules) {
  static const Sample sample;
  Mapper mapper({rules});
  Observer silent;
  mapper.selects(sample.table);
  mapper.check({&sample.table}, silent);
  const RowImage row = {.attached = sample.cells.view()};
  ChangeBatch batch;
  batch.commits.emplace_back();
  batch.changes.push_back({.op = Op::update,
                           .table = &sample.table,
                           .layout = &*sample.layout,
                           .before = row,
                           .after = row});
  const ChangeBatch mapped = mapper.map(std::move(batch));
  RowDecoder decoder;
  for (const Change& change : mapped.changes) {
    const std::span<const Cell> cells = decoder.decode(*change.layout, change.after);
    for (size_t i = 0; i < cells.size(); ++i) {
      if (cells[i].state == CellState::value) {
        to_text(change.table->columns.at(i).type, cells[i].bytes);
      }
    }
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const u8* data, size_t size) {
  const std::string text(ByteView(data, size).chars());
  fuzz::attempt([&] { map_sample(text); });
  fuzz::attempt([&] { TaskSettings().read(text); });
  return 0;
}
