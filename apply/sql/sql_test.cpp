#include <gmock/gmock.h>

#include "apply/sql/database.hpp"
#include "apply/sql/dry_run.hpp"
#include "apply/sql/wire_forms.hpp"
#include "apply/targets/mysql/url.hpp"

namespace trnkit {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

// The expected bytes are what numeric_send gives.
TEST(WireForms, NumericsAreThoseOfPostgresql) {
  const auto sent = [](i128 units, u8 scale) {
    Buffer out;
    append_pg_numeric(out, {units, scale});
    return to_hex(out.view());
  };
  EXPECT_EQ(sent(0, 2), "0000000000000002");
  EXPECT_EQ(sent(-1234567, 2),
            "000300014000000200010929"
            "1a2c");
  EXPECT_EQ(sent(1, 5), "0001fffe0000000503e8");
  EXPECT_EQ(sent(100000000, 0), "00010002000000000001");
}

TEST(TargetUrls, AreDecodedAndNeverQuoted) {
  const MysqlUrl url("mysql://a%40b:p@ss@[::1]:3307/my%20db?socket=%2Fs");
  EXPECT_THAT(std::tie(url.user, *url.password, url.host, url.port, url.database),
              testing::FieldsAre("a@b", "p@ss", "::1", 3307, "my db"));
  for (const char* bad :
       {"mysql://u:secret@127.0.0.1:x/db", "postgresql://u:secret%zz@127.0.0.1:1/db",
        "postgresql://u:a@secret@127.0.0.1:1/db"}) {
    EXPECT_THAT([&] { sql_connector(bad)({bad}); },
                ThrowsMessage<UsageError>(testing::Not(HasSubstr("secret"))));
  }
}

TEST(DryRun, OnlyNumbersAndStringsArePlainDefaults) {
  EXPECT_EQ(plain_default("((-1.5))"), "-1.5");
  EXPECT_EQ(plain_default("(N'it''s')"), "it's");
  for (const char* other : {"(getdate())", "('a'+'b')", "((1)+(2))"}) {
    EXPECT_EQ(plain_default(other), std::nullopt) << other;
  }
}

}  // namespace
}  // namespace trnkit
