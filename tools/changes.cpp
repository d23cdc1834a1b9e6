#include <absl/strings/str_join.h>

#include "apply/encoders/encoder.hpp"
#include "apply/tsql/script.hpp"
#include "engine/state_folder.hpp"
#include "lsn/point.hpp"
#include "tools/commands.hpp"
#include "tools/common_options.hpp"
#include "tools/console.hpp"
#include "tools/follow_arguments.hpp"
#include "tools/output_options.hpp"
#include "tools/salvage_report.hpp"

namespace trnkit {
namespace {

struct ChangesArguments {
  InputArguments input;
  DecodeArguments decode;
  OutputArguments output;
  Window window;
  bool salvage = false;
  FollowArguments follow;
};

// A reader's place in the stream holds only for the tables that it read.
std::string selection_text(const DecodeOptions& decode) {
  return fmt::format("{:?} without {:?}", absl::StrJoin(decode.tables, ","),
                     absl::StrJoin(decode.excluded_tables, ","));
}

ChangeFeed open_feed(Source& source, const Window& window, DecodeOptions decode,
                     const FollowOptions& follow) {
  await_base(source, follow);
  std::optional<Lsn> from = resolve_from(source, window, follow.enabled);
  if (const StateFolder* state = source.state_folder(); state != nullptr && !from) {
    from = state->delivered(source.inventory().database(), selection_text(decode));
    decode.tables_may_be_gone = from.has_value();
    if (from) {
      console().say("", "going on from " + checkpoint_text(*from));
    }
  }
  return {source, from, window.until, std::move(decode), follow};
}

// Changes start where the base ends, so an .mdf with its own .ldf gives none by default.
void point_to_earlier_log(Source& source) {
  std::optional<Chain> newest;
  try {
    newest = source.inventory().newest_base(Lsn::max());
  } catch (const InputError&) {
    return;  // the run did not need that base
  }
  if (!newest || !newest->base->facts().is_data_file) {
    return;
  }
  const std::vector<Log>& log = source.log_pieces();
  if (!log.empty() && log.back().first < newest->base->facts().end) {
    console().say("", "no changes follow the data file; for earlier ones, add --from and a time");
  }
}

int run_changes(const ChangesArguments& arguments) {
  const FollowOptions follow = arguments.follow.apply();
  if (follow.enabled && !arguments.output.is_standard()) {
    throw UsageError("--output appears only when the run ends; with --follow, append with >>");
  }
  if (arguments.salvage && (follow.enabled || !arguments.input.source.state_folder.empty())) {
    throw UsageError("--salvage reads once, so it takes neither --follow nor --state");
  }
  SourceOptions input = arguments.input.apply();
  input.follow = follow.enabled;
  Source source(std::move(input), console());
  const DecodeOptions decode = arguments.decode.options();
  const std::string& format = arguments.output.format();
  const EncoderOptions options = arguments.output.options(source, decode);
  const std::unique_ptr<Encoder> encoder =
      format == "tsql" ? tsql::make_encoder() : make_event_encoder(format, options);
  Output output(arguments.output.path(), source.services().workers);
  const auto write = [&](ByteView text) { output.write(text); };
  if (arguments.salvage) {
    Salvage salvage(source, decode);
    encode_all(*encoder, source.services().workers,
               salvage.changes(source.resolve(arguments.window)), write);
    output.finish();
    end_salvage(salvage.losses());
  }
  ChangeFeed feed = open_feed(source, arguments.window, decode, follow);
  bool may_want_history = !feed.position();
  const auto next = [&] {
    std::optional<ChangeBatch> batch = feed.next();
    may_want_history &= !batch || batch->changes.empty();
    return batch;
  };
  do {
    try {
      encode_all(*encoder, source.services().workers, next, write);
    } catch (const InputError&) {
      output.keep_partial();
      throw;
    }
    output.finish();
    if (StateFolder* state = source.state_folder(); state != nullptr && feed.position()) {
      state->note_delivered(source.inventory().database(), selection_text(decode),
                            *feed.position());
    }
  } while (feed.wait());
  if (follow.enabled && feed.position()) {
    console().say("", "stopped at " + checkpoint_text(*feed.position()));
  } else if (may_want_history) {
    point_to_earlier_log(source);
  }
  return 0;
}

}  // namespace

void add_changes_command(Command& program) {
  Command command =
      program.subcommand("changes", "Print committed row changes in commit order",
                         "trnkit changes backups/ --table sales.Orders --from '2026-03-14 09:00'");
  const auto arguments = std::make_shared<ChangesArguments>();
  arguments->input.declare(command);
  arguments->decode.declare(command);
  declare_salvage(command, arguments->salvage);
  declare_from(command, arguments->window);
  declare_until(command, arguments->window);
  arguments->follow.declare(command);
  declare_state(command, arguments->input.source);
  arguments->output.declare(command, {"json", "debezium", "dms", "tsql"});
  command.action([arguments] { return run_changes(*arguments); });
}

}  // namespace trnkit
