// The options that shape and place what `changes`, `rows` and `replay` write.
#pragma once

#include "apply/target_options.hpp"
#include "engine/source.hpp"
#include "tools/command.hpp"
#include "tools/output.hpp"

namespace trnkit {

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

void declare_fine_times(Command& command, FileOptions& options);

// --kafka-properties and --topic-prefix, which are needed to find a task.
void declare_kafka_access(Command& command, KafkaOptions& options);

// The options of kafka://, csv: and parquet:.
struct StreamTargetArguments {
  void declare(Command& command, TargetOptions& target);
  void apply(TargetOptions& target) const;

  std::string file_size = "256M";
};

}  // namespace trnkit
