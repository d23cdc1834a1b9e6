#include "apply/tsql/script.hpp"
#include "apply/tsql/unique_order.hpp"

namespace trnkit::tsql {
namespace {

// The changes already hold what cascades and triggers did, and rows need only satisfy a foreign key
// once their whole statement is done. So both are paused. They are remembered by id, since the
// script may rename or drop their tables.
constexpr std::string_view kPauseRules =
    R"(SELECT object_id, N' NOCHECK CONSTRAINT ' AS to_pause,
    IIF(is_not_trusted = 1, N'', N' WITH CHECK') + N' CHECK CONSTRAINT ' AS to_resume
  INTO #paused FROM sys.foreign_keys WHERE is_disabled = 0
  UNION ALL SELECT object_id, N' DISABLE TRIGGER ', N' ENABLE TRIGGER '
  FROM sys.triggers WHERE is_disabled = 0 AND OBJECTPROPERTY(parent_id, 'IsUserTable') = 1;
)";

std::string alter_rules(std::string_view action) {
  return fmt::format(
      R"(DECLARE @{0} nvarchar(max) = (
  SELECT N'ALTER TABLE ' + QUOTENAME(SCHEMA_NAME(o.schema_id)) + N'.'
    + QUOTENAME(OBJECT_NAME(o.parent_object_id)) + p.{0} + QUOTENAME(o.name) + N';'
  FROM #paused AS p JOIN sys.objects AS o ON o.object_id = p.object_id
  FOR XML PATH(''), TYPE).value('.', 'nvarchar(max)');
EXEC (@{0});
)",
      action);
}

class ScriptEncoder : public Encoder {
 public:
  Buffer prologue() const override {
    Buffer out;
    out.append(fmt::format("{}{}{}", script_opening(), kPauseRules, alter_rules("to_pause")));
    return out;
  }

  Buffer epilogue() const override {
    Buffer out = script_of(held_);
    out.append(
        fmt::format("{}DROP TABLE #paused;\n{}", alter_rules("to_resume"), script_closing()));
    return out;
  }

  Buffer encode(const ChangeBatch& batch) const override { return script_of({&batch, 1}); }

  // One statement's changes can be put in order only together.
  std::function<Buffer()> schedule(ChangeBatch batch) override {
    const bool goes_on = !batch.ends_at_commit && !batch.changes.empty() &&
                         batch.changes.back().op == Op::update &&
                         rows_can_trade_keys(*batch.changes.back().table);
    held_.push_back(std::move(batch));
    auto batches = std::make_shared<std::vector<ChangeBatch>>();
    if (!goes_on) {
      batches->swap(held_);
    }
    return [batches] { return script_of(*batches); };
  }

 private:
  static Buffer script_of(std::span<const ChangeBatch> batches) {
    constexpr size_t kUsualStatementSize = 400;
    Buffer out(batches.empty() ? 0 : batches.front().changes.size() * kUsualStatementSize);
    ScriptWriter writer(out);
    std::vector<Change> steps;  // of one transaction
    const auto write_steps = [&] {
      order_by_unique_keys(steps, [&](const Change& step) { writer.write(step); });
      steps.clear();
    };
    Lsn current;
    for (const ChangeBatch& batch : batches) {
      for (const Change& change : batch.changes) {
        const Commit& commit = batch.commits[change.commit];
        if (std::exchange(current, commit.lsn) != commit.lsn) {
          write_steps();
          writer.introduce(commit);
        }
        steps.push_back(change);
      }
    }
    write_steps();
    writer.finish();
    return out;
  }

  std::vector<ChangeBatch> held_;
};

}  // namespace

std::unique_ptr<Encoder> make_encoder() { return std::make_unique<ScriptEncoder>(); }

}  // namespace trnkit::tsql
