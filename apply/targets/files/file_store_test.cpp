#include "apply/targets/files/file_store.hpp"

#include <gtest/gtest.h>

namespace trnkit {
namespace {

TEST(PathPart, NoNameLeadsOutsideItsFolderOrHidesFromReaders) {
  EXPECT_EQ(path_part("Order Details"), "Order Details");
  EXPECT_EQ(path_part(".."), "%2E.");
  EXPECT_EQ(path_part("../../etc"), "%2E.%2F..%2Fetc");
  EXPECT_EQ(path_part("a\\b\n"), "a%5Cb%0A");
  EXPECT_EQ(path_part("_trnkit"), "%5Ftrnkit");
  EXPECT_EQ(path_part("year=2026"), "year%3D2026");
}

TEST(PathPart, DifferentNamesStayDifferentAndFitAFileSystem) {
  EXPECT_NE(path_part("a/b"), path_part("a%2Fb"));
  const std::string stem(127, '/');
  EXPECT_NE(path_part(stem + "a"), path_part(stem + "b"));
  EXPECT_LE(path_part(stem + "a").size(), 255);
}

}  // namespace
}  // namespace trnkit
