#include "engine/throughput.hpp"
#include "tools/commands.hpp"
#include "tools/common_options.hpp"
#include "tools/console.hpp"

namespace trnkit {
namespace {

struct BenchArguments {
  InputArguments input;
  DecodeArguments decode;
  bool json = false;
};

std::string describe_timing(const StageTiming& timing, unsigned threads, bool json) {
  const auto rate = [&](u64 count) { return static_cast<double>(count) / timing.seconds; };
  if (json) {
    return fmt::format(
        R"({{"stage":"{}","threads":{},"seconds":{:.6f},"bytes":{},"items":{},"unit":"{}"}}{})",
        timing.stage, threads, timing.seconds, timing.bytes, timing.items, timing.unit, '\n');
  }
  return fmt::format(
      "{:<8} {:<30} {:>8.3f} s {:>7.0f} MB/s{}\n", timing.stage, timing.description, timing.seconds,
      rate(timing.bytes) / 1e6,
      timing.unit.empty() ? "" : fmt::format(" {:>11.0f} {}/s", rate(timing.items), timing.unit));
}

int run_bench(const BenchArguments& arguments) {
  Source source(arguments.input.apply(), console());
  const unsigned threads = source.services().workers.threads();
  measure_stages(source, arguments.decode.options(), [&](const StageTiming& timing) {
    print(describe_timing(timing, threads, arguments.json));
  });
  if (!arguments.json) {
    print(fmt::format(
        "Threads: {}. The first stage also pays for what the system had not cached.\n", threads));
  }
  return 0;
}

}  // namespace

void add_bench_command(Command& program) {
  Command command = program.subcommand("bench", "Measure each stage's speed on your own backups",
                                       "trnkit bench backups/ --threads 4");
  const auto arguments = std::make_shared<BenchArguments>();
  arguments->input.declare(command);
  arguments->decode.declare(command);
  command.flag("--json", arguments->json, "Print JSON");
  command.action([arguments] { return run_bench(*arguments); });
}

}  // namespace trnkit
