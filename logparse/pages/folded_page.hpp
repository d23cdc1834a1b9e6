// A page that is kept as its difference from the base's copy: its header, runs of rows that the
// base has too, and the other rows in full. One scattered change then costs about 300 bytes.
#pragma once

#include "base/buffer.hpp"
#include "logparse/pages/shadow_page.hpp"

namespace trnkit {

// A view of one. Its bytes never leave the process.
class FoldedPage {
 public:
  struct Source {
    Lsn base_lsn;
    u8 folds = 0;  // how often it has been folded
  };

  // The page's origins must be slots of the base's copy. False if it cannot be folded, or would
  // not become much smaller.
  static bool write(const ShadowPage& page, Source source, Buffer& out);

  explicit FoldedPage(const u8* start);

  ByteView bytes() const { return bytes_; }
  Source source() const;
  Lsn lsn() const;

  // Turns the base's copy, with its origins marked, into the page. False if it is another copy.
  bool unfold(ShadowPage& page) const;

 private:
  ByteView bytes_;
};

}  // namespace trnkit
