// Changes as messages with a topic, a key and a value: the lines of `changes`, and what Kafka gets.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "apply/encoders/encoder.hpp"
#include "apply/encoders/key_changes.hpp"
#include "base/error.hpp"

namespace trnkit {

enum class Framing : u8 {
  value_lines,  // a line for each value; keys and tombstones are left out
  keyed_lines,  // {"topic":...,"key":...,"value":...} on each line
  separate,     // MessageWriter::messages says where the parts are
};

// Offsets of consecutive parts in MessageWriter::bytes. An empty key or value is null.
struct Message {
  size_t topic = 0;
  size_t key = 0;
  size_t value = 0;
  size_t header_value = 0;
  size_t end = 0;
  const char* header_name = nullptr;
  const Change* change = nullptr;  // null for a message about a whole transaction
};

// A format calls begin(), appends the key to `bytes` if has_keys(), calls begin_value(), appends
// the value, may call begin_header() and append that, and calls end().
class MessageWriter {
 public:
  explicit MessageWriter(Framing framing) : framing_(framing) {}

  bool has_keys() const { return framing_ != Framing::value_lines; }

  // The topic must need no escapes in JSON.
  void begin(std::string_view topic, const Change* change) {
    if (has_keys()) {
      begin_keyed(topic, change);
    }
  }
  void begin_value() {
    if (has_keys()) {
      current_.value = next_part(current_.key, R"(,"value":)");
    }
  }
  void begin_header(const char* name);
  void end() {
    if (has_keys()) {
      end_keyed();
    } else {
      bytes.push_back('\n');
    }
  }

  Buffer bytes;
  std::vector<Message> messages;

 private:
  void begin_keyed(std::string_view topic, const Change* change);
  void end_keyed();
  size_t next_part(size_t start, std::string_view separator);

  Framing framing_;
  Message current_;
};

// Whether Debezium has an event for a change. It tells of a dropped table as a truncation.
inline bool is_data_event(const Change& change) {
  return change.op != Op::ddl || change.ddl->after == nullptr;
}

// The events so far of a transaction whose end has not been written.
struct TransactionTally {
  Commit commit;
  u64 events = 0;
  std::map<std::string, u64> events_by_table;

  // The table's count with this change.
  u64 count(const Change& change);
};

// An event's transaction, and its number there, from 1.
struct EventNumber {
  Lsn commit;
  TransactionId transaction{};
  u64 number = 0;

  EventNumber after(const Commit& next, u64 events = 1) const {
    return {next.lsn, next.transaction, (next.lsn == commit ? number : 0) + events};
  }
};

// One piece of work for a format.
struct MessageRun {
  ChangeRun run;
  bool is_load = false;
  TransactionTally open;  // at the run's start; kept only under transaction_metadata
  EventNumber previous;   // of the event before the run
};

class MessageFormat {
 public:
  virtual ~MessageFormat() = default;

  // Many threads may call this at once.
  virtual void write(const MessageRun& work, MessageWriter& out) const = 0;
};

// json, debezium or dms. Throws UsageError.
std::unique_ptr<MessageFormat> make_message_format(std::string_view name,
                                                   const EncoderOptions& options);
std::unique_ptr<MessageFormat> make_native_format(const EncoderOptions& options);
std::unique_ptr<MessageFormat> make_debezium_format(const EncoderOptions& options);
std::unique_ptr<MessageFormat> make_dms_format(const EncoderOptions& options);

// The part of encoding that needs runs in order: it splits key changes, and counts events.
class MessageSequencer {
 public:
  explicit MessageSequencer(const EncoderOptions& options)
      : counts_(options.transaction_metadata) {}

  MessageRun next(const ChangeRun& run);

  // What remains of a transaction that has ended.
  MessageRun finish();

 private:
  MessageRun counted(const ChangeRun& run);

  KeyChangeSplitter splitter_;
  bool counts_;
  TransactionTally open_;
  EventNumber previous_;
};

// `<server>.<database>.<schema>.<table>`, with _ for what Kafka does not allow in a name.
// A name that is too long or not ASCII also gets a hash of itself.
std::string topic_name(const EncoderOptions& options, const Table& table);
std::string legal_topic(std::string name);

}  // namespace trnkit
