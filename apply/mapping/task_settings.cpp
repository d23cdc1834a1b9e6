#include "apply/mapping/task_settings.hpp"

#include <limits>
#include <map>

#include <unicode/unistr.h>

#include "apply/mapping/settings_file.hpp"

namespace trnkit {
namespace {

template <class T>
void read_choice(SettingsObject& group, const std::string& key,
                 const std::map<std::string, T>& choices, T& target) {
  if (const std::optional<std::string> word = group.word(key)) {
    if (!choices.contains(*word)) {
      group.fail("\"{}\" cannot be '{}'", key, *group.text(key));
    }
    target = choices.at(*word);
  }
}

// Nothing for 0, which DMS uses for "no limit".
std::optional<u64> positive(SettingsObject& group, const std::string& key) {
  const i64 value = group.number(key).value_or(0);
  if (value < 0) {
    group.fail("\"{}\" must not be negative", key);
  }
  return value == 0 ? std::nullopt : std::optional<u64>(value);
}

void read_target_metadata(SettingsObject& group, TaskSettings& settings) {
  settings.sql.transactional = !group.flag("BatchApplyEnabled").value_or(true);
  settings.target_schema = group.text("TargetSchema").value_or("");
  const bool full = group.flag("FullLobMode").value_or(false);
  const bool limited = group.flag("LimitedSizeLobMode").value_or(false);
  const std::optional<u64> kilobytes = positive(group, "LobMaxSize");
  if (!group.flag("SupportLobs").value_or(true)) {
    settings.lob_limit = 0;
  } else if (limited && !full) {
    if (!kilobytes) {
      group.fail("\"LimitedSizeLobMode\" needs a \"LobMaxSize\"");
    }
    settings.lob_limit = *kilobytes << 10;
  }
}

void read_full_load(SettingsObject& group, TaskSettings& settings) {
  read_choice(group, "TargetTablePrepMode",
              {{"drop_and_create", Prepare::drop},
               {"truncate_before_load", Prepare::truncate},
               {"do_nothing", Prepare::keep}},
              settings.sql.prepare);
  settings.sql.load_connections = positive(group, "MaxFullLoadSubTasks").value_or(0);
  for (const char* key : {"StopTaskCachedChangesApplied", "StopTaskCachedChangesNotApplied"}) {
    if (group.flag(key).value_or(false)) {
      group.fail("\"{}\" is not supported; stop at a point with --until", key);
    }
  }
}

void read_tuning(SettingsObject& group, TaskSettings& settings) {
  SqlOptions& sql = settings.sql;
  sql.batch_seconds = positive(group, "BatchApplyTimeoutMax").value_or(sql.batch_seconds);
  sql.batch_bytes = positive(group, "BatchApplyMemoryLimit").value_or(0) << 20;
  sql.batch_changes = positive(group, "BatchSplitSize").value_or(sql.batch_changes);
}

void read_ddl_policy(SettingsObject& group, TaskSettings& settings) {
  if (!group.flag("HandleSourceTableDropped").value_or(true)) {
    settings.on_drop = OnDdl::hold;
  }
  if (!group.flag("HandleSourceTableTruncated").value_or(true)) {
    settings.on_truncate = OnDdl::hold;
  }
  if (!group.flag("HandleSourceTableAltered").value_or(true)) {
    group.fail("\"HandleSourceTableAltered\": false is not supported");
  }
}

void read_error_behavior(SettingsObject& group, TaskSettings& settings) {
  using Choices = std::map<std::string, OnError>;
  const Choices usual = {{"ignore_record", OnError::log},
                         {"log_error", OnError::log},
                         {"suspend_table", OnError::suspend},
                         {"stop_task", OnError::stop}};
  const auto also = [&](const char* word) {
    Choices choices = usual;
    choices[word] = OnError::repair;
    return choices;
  };
  ErrorPolicy& errors = settings.sql.errors;
  read_choice(group, "ApplyErrorInsertPolicy", also("insert_record"), errors.insert);
  read_choice(group, "ApplyErrorUpdatePolicy", also("update_record"), errors.update);
  read_choice(group, "ApplyErrorDeletePolicy", usual, errors.remove);
  read_choice(group, "DataErrorPolicy", usual, errors.value);
  read_choice(group, "DataTruncationErrorPolicy", usual, errors.too_long);
  // One count serves both kinds of error, so the lower wins.
  for (const std::string kind : {"Apply", "Data"}) {
    OnError policy = OnError::log;
    read_choice(group, kind + "ErrorEscalationPolicy", usual, policy);
    const std::optional<u64> count = positive(group, kind + "ErrorEscalationCount");
    if (count && policy != OnError::log && *count - 1 < errors.escalate_after - 1) {
      errors.escalate_after = *count;
      errors.escalation = policy;
    }
  }
  if (group.flag("ApplyErrorFailOnTruncationDdl").value_or(false)) {
    settings.on_truncate = OnDdl::stop;
  }
  const double interval = positive(group, "RecoverableErrorInterval").value_or(5);
  if (const std::optional<i64> count = group.number("RecoverableErrorCount")) {
    settings.retry_seconds =
        *count < 0 ? std::numeric_limits<double>::infinity() : *count * interval;
  }
}

void read_characters(SettingsObject& group, TaskSettings& settings) {
  for (SettingsObject& pair : group.objects("CharacterReplacements")) {
    const auto character = [&](const char* key) {
      const i64 code = pair.number(key).value_or(-1);
      if (code < 0 || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) {
        pair.fail("\"{}\" must be the number of a Unicode character", key);
      }
      std::string text;
      return icu::UnicodeString(static_cast<UChar32>(code)).toUTF8String(text);
    };
    // A target of 0 removes the character.
    std::string target = character("TargetCharacterCodePoint");
    std::erase(target, '\0');
    settings.sql.values.replacements[character("SourceCharacterCodePoint")] = target;
  }
  if (group.object("CharacterSetSupport")) {
    group.fail("\"CharacterSetSupport\" is not supported");
  }
}

void read_before_image(SettingsObject& group, TaskSettings& /*settings*/) {
  if (group.flag("EnableBeforeImage").value_or(false)) {
    group.fail("\"EnableBeforeImage\" is not supported");
  }
}

}  // namespace

std::vector<std::string> TaskSettings::read(std::string_view text) {
  using Reader = void (*)(SettingsObject&, TaskSettings&);
  const std::pair<const char*, Reader> groups[] = {
      {"TargetMetadata", read_target_metadata},
      {"FullLoadSettings", read_full_load},
      {"ChangeProcessingTuning", read_tuning},
      {"ChangeProcessingDdlHandlingPolicy", read_ddl_policy},
      {"ErrorBehavior", read_error_behavior},
      {"CharacterSetSettings", read_characters},
      {"BeforeImageSettings", read_before_image}};
  const nlohmann::json json = parse_settings(text);
  SettingsObject file(json, "task settings");
  std::vector<std::string> ignored;
  for (const auto& [name, reader] : groups) {
    if (std::optional<SettingsObject> group = file.object(name)) {
      reader(*group, *this);
      for (const std::string& key : group->unread()) {
        ignored.push_back(fmt::format("{}.{}", name, key));
      }
    }
  }
  for (const char* name : {"Logging", "ControlTablesSettings", "StreamBufferSettings",
                           "ValidationSettings", "TTSettings", "PostProcessingRules",
                           "LoopbackPreventionSettings", "FailTaskWhenCleanTaskResourceFailed"}) {
    if (file.has(name)) {
      ignored.emplace_back(name);
    }
  }
  file.require_all_read();
  return ignored;
}

}  // namespace trnkit
