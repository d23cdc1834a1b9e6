#include "apply/encoders/messages.hpp"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "apply/ledger.hpp"

namespace trnkit {

void MessageWriter::begin_keyed(std::string_view topic, const Change* change) {
  const bool is_line = framing_ == Framing::keyed_lines;
  bytes.append(is_line ? R"({"topic":")" : "");
  current_ = {.topic = bytes.size(), .change = change};
  bytes.append(topic);
  current_.key = next_part(current_.topic, R"(","key":)");
}

void MessageWriter::begin_header(const char* name) {
  current_.header_name = name;
  current_.header_value = next_part(current_.value, fmt::format(R"(,"headers":{{"{}":)", name));
}

void MessageWriter::end_keyed() {
  if (current_.header_name != nullptr) {
    current_.end = next_part(current_.header_value, "}}\n");
  } else {
    current_.end = current_.header_value = next_part(current_.value, "}\n");
  }
  if (framing_ == Framing::separate) {
    messages.push_back(current_);
  }
}

// Ends the part that began at `start`, and returns the start of the next.
size_t MessageWriter::next_part(size_t start, std::string_view separator) {
  if (framing_ == Framing::keyed_lines) {
    bytes.append(bytes.size() == start ? "null" : "");
    bytes.append(separator);
  }
  return bytes.size();
}

u64 TransactionTally::count(const Change& change) {
  ++events;
  return ++events_by_table[change.table->qualified_name()];
}

std::unique_ptr<MessageFormat> make_message_format(std::string_view name,
                                                   const EncoderOptions& options) {
  if (name == "debezium") {
    return make_debezium_format(options);
  }
  if (name == "json") {
    return make_native_format(options);
  }
  if (name == "dms") {
    return make_dms_format(options);
  }
  throw UsageError("there is no format '{}' for this output", name);
}

MessageRun MessageSequencer::next(const ChangeRun& run) { return counted(splitter_.split(run)); }

MessageRun MessageSequencer::finish() { return counted(splitter_.finish()); }

MessageRun MessageSequencer::counted(const ChangeRun& run) {
  MessageRun work{run, false, open_, previous_};
  if (!run.changes.empty()) {
    const u32 last = run.changes.back().commit;
    const auto first = std::ranges::lower_bound(run.changes, last, {}, &Change::commit);
    previous_ = previous_.after(run.batch->commits[last], run.changes.end() - first);
  }
  if (!counts_) {
    return work;
  }
  if (ends_transaction(run)) {
    open_ = {};
    return work;
  }
  for (const Change& change : run.changes) {
    if (change.commit == run.changes.back().commit && is_data_event(change)) {
      const Commit& commit = run.batch->commits[change.commit];
      if (commit.lsn != open_.commit.lsn) {
        open_ = {commit};
      }
      open_.count(change);
    }
  }
  if (!run.changes.empty() &&
      run.batch->commits[run.changes.back().commit].lsn != open_.commit.lsn) {
    open_ = {};
  }
  return work;
}

std::string legal_topic(std::string name) {
  constexpr size_t kLongestKept = 230;  // Kafka allows 249
  const bool loses_much =
      name.size() > kLongestKept || !std::all_of(name.begin(), name.end(), absl::ascii_isascii);
  const std::string mark = loses_much ? "-" + fingerprint(name) : "";
  for (char& character : name) {
    if (!absl::ascii_isalnum(character) && character != '.' && character != '-') {
      character = '_';
    }
  }
  return name.substr(0, kLongestKept) + mark;
}

std::string topic_name(const EncoderOptions& options, const Table& table) {
  return legal_topic(
      fmt::format("{}.{}.{}", options.server, options.database, table.qualified_name()));
}

}  // namespace trnkit
