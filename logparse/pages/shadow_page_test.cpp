#include "logparse/pages/shadow_page.hpp"

#include <random>

#include <gtest/gtest.h>

#include "base/error.hpp"
#include "logparse/pages/folded_page.hpp"

namespace trnkit {
namespace {

using RowTexts = std::vector<std::string>;

RowTexts rows_of(const ShadowPage& page) {
  RowTexts rows;
  for (size_t slot = 0; slot < page.slot_count(); ++slot) {
    rows.emplace_back(page.row(slot).chars());
  }
  return rows;
}

// A page of 50 rows, and a list of strings that undergoes the same changes.
class ChangingPage : public testing::Test {
 protected:
  static constexpr Lsn kBaseLsn{1, 2, 3};

  ChangingPage() {
    for (size_t slot = 0; slot < 50; ++slot) {
      base_rows_.push_back(some_text(140));
    }
    start_again();
  }

  void load_base(ShadowPage& page) const {
    page.clear();
    page.set_lsn(kBaseLsn);
    for (const std::string& row : base_rows_) {
      page.insert(page.slot_count(), row);
    }
    page.mark_origins();
  }

  void start_again() {
    load_base(page_);
    rows_ = base_rows_;
  }

  size_t below(size_t limit) { return dice_() % limit; }

  std::string some_text(size_t length) {
    std::string text(length, ' ');
    std::ranges::generate(text, [&] { return static_cast<char>('a' + below(26)); });
    return text;
  }

  void change_at_random() {
    const auto slot = static_cast<int>(below(rows_.size()));
    std::string& row = rows_[slot];
    const size_t kind = below(rows_.size() < 10 ? 1 : 8);
    if (kind == 0) {
      page_.insert(slot, *rows_.insert(rows_.begin() + slot, some_text(1 + below(200))));
    } else if (kind == 1) {
      rows_.erase(rows_.begin() + slot);
      page_.remove(slot);
    } else if (kind == 2 || row.empty()) {
      page_.set(slot, row = some_text(below(2) * 100));
    } else if (kind == 3) {
      page_.mutable_row(slot)[0] = row[0] = '!';
    } else {
      const size_t offset = below(row.size());
      const size_t replaced = below(std::min<size_t>(row.size() - offset, 9));
      const std::string bytes = some_text(below(12));
      row.replace(offset, replaced, bytes);
      page_.splice(slot, offset, replaced, bytes);
    }
    page_.set_lsn(page_.lsn().successor());
  }

  bool fold() { return FoldedPage::write(page_, {kBaseLsn, 2}, folded_); }

  std::mt19937 dice_{7};
  RowTexts base_rows_;
  RowTexts rows_;
  ShadowPage page_;
  Buffer folded_;
};

TEST_F(ChangingPage, RowsThatGrowShrinkAndMoveLeaveTheOthersAlone) {
  for (int step = 0; step < 3000; ++step) {
    change_at_random();
    ASSERT_EQ(rows_of(page_), rows_) << "after step " << step;
  }
}

TEST_F(ChangingPage, UnfoldingGivesBackEveryRowHoweverOftenItWasFolded) {
  int folds = 0;
  for (int step = 0; step < 3000; ++step) {
    change_at_random();
    if (!fold()) {
      start_again();
      continue;
    }
    ++folds;
    const Lsn lsn = page_.lsn();
    load_base(page_);
    ASSERT_TRUE(FoldedPage(folded_.data()).unfold(page_));
    ASSERT_EQ(rows_of(page_), rows_) << "after step " << step;
    ASSERT_EQ(page_.lsn(), lsn);
  }
  EXPECT_GT(folds, 2500);
}

TEST_F(ChangingPage, OneChangedRowFoldsToAHeaderAndThatRow) {
  page_.splice(20, 5, 1, std::string("xy"));
  ASSERT_TRUE(fold());
  EXPECT_LT(folded_.size(), 96 + 141 + 32);
  EXPECT_EQ(FoldedPage(folded_.data()).source().folds, 2);
}

TEST_F(ChangingPage, APageWithAnUnknownRowOrNoRowOfTheBaseStaysWhole) {
  page_.set_unknown(3);
  EXPECT_FALSE(fold());
  page_.clear();
  page_.insert(0, base_rows_[0]);
  EXPECT_FALSE(fold());
}

TEST_F(ChangingPage, AnotherCopyOfTheBasePageIsRefused) {
  ASSERT_TRUE(fold());
  page_.set_lsn(kBaseLsn.successor());
  EXPECT_FALSE(FoldedPage(folded_.data()).unfold(page_));
}

TEST_F(ChangingPage, ARowOfMoreThanTwoPagesIsRefused) {
  EXPECT_THROW(page_.set(0, std::string(2 * kPageSize + 1, 'x')), InputError);
}

}  // namespace
}  // namespace trnkit
