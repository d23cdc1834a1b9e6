#include "lsn/stretch.hpp"

#include <span>

namespace trnkit {
namespace {

// `group` shares one undecided choice. If the clock went back once in it, that is the change.
void settle_by_step(std::span<Stretch> group) {
  const OffsetChoice choice = *group.front().offsets;
  const i64 shift = (choice.earlier - choice.later) * 60 * LogTime::kTicksPerSecond;
  std::vector<size_t> steps;
  for (size_t i = 1; i < group.size(); ++i) {
    const i64 back = group[i - 1].last.time.ticks - group[i].first.time.ticks;
    if (back > kClockStepTicks && back <= shift + kClockStepTicks) {
      steps.push_back(i);
    }
  }
  for (size_t i = 0; steps.size() == 1 && i < group.size(); ++i) {
    const i16 offset = i < steps.front() ? choice.earlier : choice.later;
    group[i].offsets = OffsetChoice{offset, offset};
  }
}

// Neighbours whose offset is known are as good as backup headers.
void settle_by_neighbours(std::span<Stretch> group, const ZoneEvidence& neighbours) {
  const ServerClock clock;
  for (Stretch& stretch : group) {
    const auto offsets = clock.offsets(stretch.least, std::nullopt, neighbours);
    if (offsets == clock.offsets(stretch.greatest, std::nullopt, neighbours)) {
      stretch.offsets = offsets;
    }
  }
}

}  // namespace

void settle_offsets(std::vector<Stretch>& stretches) {
  for (auto first = stretches.begin(); first != stretches.end();) {
    const auto end = std::find_if(first, stretches.end(), [&](const Stretch& stretch) {
      return stretch.offsets != first->offsets;
    });
    if (!first->offsets) {
      ZoneEvidence neighbours;
      if (first != stretches.begin()) {
        neighbours.before = {first[-1].last.time, first[-1].offset()};
      }
      if (end != stretches.end()) {
        neighbours.after = {end->first.time, end->offset()};
      }
      settle_by_neighbours({first, end}, neighbours);
    } else if (!first->offset()) {
      settle_by_step({first, end});
    }
    first = end;
  }
}

}  // namespace trnkit
