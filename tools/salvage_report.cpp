#include "tools/salvage_report.hpp"

#include "base/error.hpp"
#include "tools/console.hpp"

namespace trnkit {

void declare_salvage(Command& command, bool& salvage) {
  command.flag("--salvage", salvage, "Go on past damage, list what is lost, and exit 3");
}

void end_salvage(const Losses& losses) {
  if (losses.empty()) {
    throw InputError("--salvage met no damage, but never exits 0; run again without it");
  }
  for (const LostRange& range : losses.ranges) {
    console().say("lost: ",
                  fmt::format("the log from {} to {}: {}", range.from, range.to, range.why));
  }
  for (const std::string& other : losses.others) {
    console().say("lost: ", other);
  }
  for (const auto& [table, why] : losses.tables) {
    console().say("affected: ", fmt::format("table {}: {}", table, why));
  }
  throw InputError("the result is incomplete{}",
                   losses.ranges.empty() ? ""
                                         : ", and lost log can have changed other tables too, on "
                                           "pages that no later record touches");
}

}  // namespace trnkit
