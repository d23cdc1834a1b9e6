// The options that shape and place what `changes`, `rows` and `replay` write.
#pragma once

#include <optional>

#include "apply/encoders/output_file.hpp"
#include "apply/target_options.hpp"
#include "engine/source.hpp"
#include "tools/command.hpp"

namespace trnkit {

inline bool names_standard_output(const std::string& path) {
  return path.empty() || path == "-" || path == "/dev/stdout";
}

// --format, --output, --srid and the settings of messages.
class OutputArguments {
 public:
  void declare(Command& command, const std::vector<std::string>& formats);

  const std::string& format() const { return format_; }
  const std::string& path() const { return path_; }
  bool is_standard() const { return names_standard_output(path_); }
  EncoderOptions options(const Source& source, const DecodeOptions& decode) const;

 private:
  std::string format_ = "json";
  std::string path_;
  std::string srid_ = "stored";
  EncoderOptions options_;
};

// A file or standard output. Throws UsageError rather than replace a backup.
class Output {
 public:
  Output(const std::string& path, Workers& workers);

  void write(ByteView bytes);
  void finish();

  // For a run that the input stopped. What was written so far goes to PATH.partial.
  void keep_partial();

 private:
  std::string path_;
  std::optional<OutputFile> file_;
  bool has_content_ = false;
};

void declare_fine_times(Command& command, FileOptions& options);

// --kafka-properties and --topic-prefix, which are needed to find a task.
void declare_kafka_access(Command& command, KafkaOptions& options);

// The options of kafka://, csv: and parquet:.
struct StreamTargetArguments {
  void declare(Command& command, TargetOptions& target);
  void apply(TargetOptions& target) const;

  std::string file_size = "256M";
};

// Arrow takes longer to load than a small run takes, so only trnkit-parquet links it. Unless this
// is that program, it is run in place of this process, with the same arguments.
void hand_over_to_parquet();

}  // namespace trnkit
