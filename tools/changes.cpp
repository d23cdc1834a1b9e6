#include "apply/encoders/encoder.hpp"
#include "tools/commands.hpp"
#include "tools/common_options.hpp"
#include "tools/console.hpp"

namespace trnkit {
namespace {

struct ChangesArguments {
  InputArguments input;
  DecodeArguments decode;
  Window window;
};

int run_changes(const ChangesArguments& arguments) {
  Source source(arguments.input.apply(), console());
  const std::unique_ptr<Encoder> encoder = make_event_encoder("json", {});
  ChangeStream stream =
      source.changes(source.resolve(arguments.window), arguments.decode.options());
  encode_all(
      *encoder, source.services().workers, [&] { return stream.next(); }, print);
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
  command.action([arguments] { return run_changes(*arguments); });
}

}  // namespace trnkit
