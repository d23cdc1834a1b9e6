#include <atomic>
#include <numeric>
#include <optional>

#include <gmock/gmock.h>
#include <sched.h>

#include "base/buffer.hpp"
#include "base/error.hpp"
#include "base/pipeline.hpp"

namespace trnkit {
namespace {

TEST(ByteView, RefusesReadsPastItsEnd) {
  const std::array<u8, 4> bytes{1, 2, 3, 4};
  const ByteView view(bytes);
  EXPECT_EQ(view.get<u16>(2), 0x0403);
  EXPECT_THROW(view.get<u16>(3), InputError);
  EXPECT_THROW(view.sub(2, ~size_t{0}), InputError);
  EXPECT_THROW(view.from(5), InputError);
}

class SmallMemory : public testing::Test {
 protected:
  SmallMemory() { set_memory_limit(16 << 20); }
  ~SmallMemory() override {
    set_memory_limit(kDefaultMemoryLimit);
    set_temp_folder("/var/tmp");
  }
};

TEST_F(SmallMemory, RegionsSpillOnlyPastTheBudget) {
  const Region first(6 << 20);
  const Region second(6 << 20);
  EXPECT_FALSE(first.spilled());
  EXPECT_TRUE(second.spilled());
}

TEST_F(SmallMemory, AnArrayKeepsItsItemsWhenItSpills) {
  constexpr u64 kCount = 3'000'000;
  BudgetedArray<u64> numbers;
  for (u64 i = 0; i < kCount; ++i) {
    numbers.push_back(i);
  }
  EXPECT_EQ(std::accumulate(numbers.begin(), numbers.end(), u64{0}), kCount * (kCount - 1) / 2);
}

TEST_F(SmallMemory, AnUnusableTempFolderIsNamed) {
  set_temp_folder("/no/such/folder");
  EXPECT_THAT([] { Region(32 << 20); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("/no/such/folder")));
}

std::vector<int> squares_until_failure(unsigned threads, int bad_item, int bad_work) {
  Workers workers(threads);
  std::vector<int> delivered;
  int next = 0;
  const auto take = [&] {
    return next == bad_item ? throw InputError("next") : std::optional(next++);
  };
  const auto square = [&](int n) { return n == bad_work ? throw InputError("work") : n * n; };
  EXPECT_THROW(run_ordered(workers, take, square, [&](int n) { delivered.push_back(n); }),
               InputError);
  return delivered;
}

TEST(Pipeline, TakesOnlyTheCoresThatItMayUse) {
  std::thread([] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(Workers(0).threads(), 1);
  }).join();
}

TEST(Pipeline, DeliversInOrderAllThatCameBeforeAFailure) {
  for (const unsigned threads : {1, 2, 8}) {
    EXPECT_THAT(squares_until_failure(threads, 5, -1), testing::ElementsAre(0, 1, 4, 9, 16));
    EXPECT_THAT(squares_until_failure(threads, 100, 4), testing::ElementsAre(0, 1, 4, 9));
  }
}

}  // namespace
}  // namespace trnkit
