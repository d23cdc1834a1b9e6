// trnkit's own events.
#include "apply/encoders/planned_format.hpp"
#include "apply/encoders/schema_json.hpp"

namespace trnkit {
namespace {

class NativeWriter {
 public:
  static constexpr bool kNeedsUtc = false;

  struct Plan : TableMessagePlan {
    Plan(const Table& table, const EncoderOptions& options)
        : TableMessagePlan(table, options, {.srid = options.srid}) {
      for (const char* op : {"insert", "update", "delete", "truncate", "ddl", "load"}) {
        heads.emplace_back(fmt::format(R"({{"op":"{}","schema":{},"table":{},"commit_lsn":")", op,
                                       json_string(table.schema), json_string(table.name)));
      }
    }

    std::vector<Literal> heads;  // by Op, and last for a load
  };

  NativeWriter(const MessageRun& work, const EncoderOptions& options, MessageWriter& out)
      : is_load_(work.is_load), srid_(options.srid), out_(out) {}

  void start_commit(const Commit& commit) {
    write_literal(write_text(commit_lsn_.data(), commit.lsn), R"(","lsn":")");
    char* at = write_literal(commit_facts_.data(), R"(,"transaction":")");
    at = write_literal(write_text(at, commit.transaction), R"(","commit_time":")");
    at = write_literal(write_text(at, commit.time), "\"");
    commit_facts_size_ = at - commit_facts_.data();
  }

  void write(const Change& change, const Plan& plan) {
    Buffer& bytes = out_.bytes;
    images_.decode(change);
    images_.begin(out_, plan, change);
    const Literal& head = is_load_ && change.op == Op::insert
                              ? plan.heads.back()
                              : plan.heads[static_cast<size_t>(change.op)];
    char* at = head.write(bytes.room(head.space() + kEnvelopeSpace));
    std::memcpy(at, commit_lsn_.data(), commit_lsn_.size());
    at = write_literal(write_text(at + commit_lsn_.size(), change.lsn), R"(","seq":)");
    at = change.seq == 1 ? write_literal(at, "1") : write_integer(at, change.seq);
    std::memcpy(at, commit_facts_.data(), commit_facts_.size());
    at += commit_facts_size_;
    if (change.half_of_update) [[unlikely]] {
      at = write_literal(at, R"(,"half_of_update":true)");
    }
    if (change.op == Op::update || change.op == Op::remove) {
      bytes.advance_to(write_literal(at, R"(,"before":)"));
      images_.append(bytes, plan.row, images_.before);
      at = bytes.room(kEnvelopeSpace);
    }
    if (change.op <= Op::update) {
      bytes.advance_to(write_literal(at, R"(,"after":)"));
      images_.append(bytes, plan.row, images_.after);
    } else {
      bytes.advance_to(at);
    }
    if (change.op == Op::ddl) [[unlikely]] {
      bytes.append(R"(,"ddl":)" + ddl_json(*change.ddl, srid_));
    }
    images_.append_incomplete(bytes, *change.table);
    bytes.push_back('}');
    out_.end();
  }

  static void finish() {}

 private:
  static constexpr size_t kEnvelopeSpace = 256;

  bool is_load_;
  SridChoice srid_;
  MessageWriter& out_;
  ChangeImages images_;
  std::array<char, Lsn::kTextSize + sizeof(R"(","lsn":")") - 1> commit_lsn_{};
  std::array<char, 96> commit_facts_{};
  size_t commit_facts_size_ = 0;
};

}  // namespace

std::unique_ptr<MessageFormat> make_native_format(const EncoderOptions& options) {
  return std::make_unique<PlannedFormat<NativeWriter>>(options);
}

}  // namespace trnkit
