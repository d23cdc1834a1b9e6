#pragma once

namespace trnkit {

// Arrow takes longer to load than a small run takes, so only trnkit-parquet links it. Unless this
// is that program, it is run in place of this process, with the same arguments.
void hand_over_to_parquet();

}  // namespace trnkit
