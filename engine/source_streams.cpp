#include "engine/source.hpp"

namespace trnkit {

ChangeStream Source::changes(CommitRange range, DecodeOptions options) {
  Chain chain = inventory().chain_for_changes(range.from, range.end, options.partial);
  return {std::move(chain), range, std::move(options), services()};
}

Snapshot Source::snapshot(std::optional<Lsn> cut, DecodeOptions options) {
  Chain chain = inventory().chain_for_snapshot(cut);
  const Lsn end = cut.value_or(std::max(chain.log.end, chain.base->facts().end));
  return {std::move(chain), end, std::move(options), services()};
}

}  // namespace trnkit
