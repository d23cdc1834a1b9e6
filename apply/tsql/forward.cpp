#include "apply/tsql/script.hpp"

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

Buffer buffer_of(const std::string& text) {
  Buffer buffer;
  buffer.append(text);
  return buffer;
}

class ScriptEncoder : public Encoder {
 public:
  Buffer prologue() const override {
    return buffer_of(fmt::format("{}{}{}", script_opening(), kPauseRules, alter_rules("to_pause")));
  }

  Buffer epilogue() const override {
    return buffer_of(
        fmt::format("{}DROP TABLE #paused;\n{}", alter_rules("to_resume"), script_closing()));
  }

  Buffer encode(const ChangeBatch& batch) const override {
    Buffer out;
    ScriptWriter writer(out);
    const Commit* previous = nullptr;
    for (const Change& change : batch.changes) {
      const Commit& commit = batch.commits[change.commit];
      if (std::exchange(previous, &commit) != &commit) {
        writer.comment(fmt::format("Transaction {}, committed {} at {}", commit.transaction,
                                   to_string(commit.time), commit.lsn));
      }
      writer.write(change);
    }
    writer.finish();
    return out;
  }
};

}  // namespace

std::unique_ptr<Encoder> make_encoder() { return std::make_unique<ScriptEncoder>(); }

}  // namespace trnkit::tsql
