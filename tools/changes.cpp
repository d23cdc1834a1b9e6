#include "apply/encoders/encoder.hpp"
#include "tools/commands.hpp"
#include "tools/common_options.hpp"
#include "tools/console.hpp"
#include "tools/output_options.hpp"

namespace trnkit {
namespace {

struct ChangesArguments {
  InputArguments input;
  DecodeArguments decode;
  OutputArguments output;
  Window window;
};

int run_changes(const ChangesArguments& arguments) {
  Source source(arguments.input.apply(), console());
  const DecodeOptions decode = arguments.decode.options();
  const std::unique_ptr<Encoder> encoder =
      make_event_encoder(arguments.output.format(), arguments.output.options(source, decode));
  Output output(arguments.output.path());
  ChangeStream stream = source.changes(source.resolve(arguments.window), decode);
  encode_all(
      *encoder, source.services().workers, [&] { return stream.next(); },
      [&](ByteView text) { output.write(text); });
  output.finish();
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
  declare_from(command, arguments->window);
  declare_until(command, arguments->window);
  arguments->output.declare(command, {"json", "debezium", "dms", "tsql"});
  command.action([arguments] { return run_changes(*arguments); });
}

}  // namespace trnkit
