#pragma once

#include <exception>
#include <memory>
#include <optional>

#include "backupreader/sources.hpp"
#include "logparse/changes/change.hpp"
#include "logparse/changes/options.hpp"
#include "logparse/changes/redo_state.hpp"

namespace trnkit {

// The committed changes of a chain, in commit order.
class ChangeStream {
 public:
  ChangeStream(Chain chain, CommitRange range, DecodeOptions options, Services services);
  ChangeStream(ChangeStream&&) noexcept;
  ChangeStream& operator=(ChangeStream&&) noexcept;
  ~ChangeStream();

  // The next batch, or nothing at the end of the log. The last batch may hold no change, only a
  // position. Everything that committed before a fault is returned before it is thrown.
  std::optional<ChangeBatch> next();

  // Goes on, after next() gave nothing, with a log that reaches further.
  void extend(const Log& log);

  // For a log that stops short of what was asked for: next() throws this instead of giving nothing.
  void fail_at_end(std::exception_ptr failure);

  // The selected tables as of the last commit that was decoded, which may be ahead of the batches.
  std::vector<const Table*> tables();

  // For saving, once next() has given nothing. Nothing if the state cannot be saved.
  std::optional<StreamPlace> place();

 private:
  class Run;
  std::unique_ptr<Run> run_;
};

}  // namespace trnkit
