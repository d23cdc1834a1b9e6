#include "engine/verify.hpp"

#include <algorithm>

#include "logparse/records/log_reader.hpp"

namespace trnkit {
namespace {

u64 verify_blocks(const Log& log, const Services& services) {
  u64 records = 0;
  LogReader reader(log, Lsn{}, Lsn::max(), services.workers, services.observer);
  while (const std::optional<LogChunk> chunk = reader.next()) {
    chunk->for_each_record([&](const Record&, const LogBlock&) { ++records; });
  }
  return records;
}

}  // namespace

Verification verify(Source& source) {
  const Services services = source.services();
  const Inventory& inventory = source.inventory();
  Verification result;
  inventory.verify_checksums(services.workers);
  for (const Gap& gap : inventory.gaps()) {
    result.gaps.push_back(describe(gap));
  }
  for (const Log& log : source.log_pieces()) {
    result.records += verify_blocks(log, services);
  }
  const std::vector<Chain> chains = inventory.all_chains();
  for (auto first = chains.begin(); first != chains.end();) {
    const auto unreached = std::find_if(first + 1, chains.end(), [&](const Chain& chain) {
      return first->log.segments.empty() || chain.base->facts().end > first->log.end;
    });
    compare_with_own_log(*first, services.workers, services.observer, result.pages);
    if (unreached != first + 1) {
      compare_with_later(*first, {first + 1, unreached}, services.workers, services.observer,
                         result.pages);
    }
    first = unreached;
  }
  return result;
}

}  // namespace trnkit
