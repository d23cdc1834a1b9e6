#include "logparse/pages/saved_base.hpp"

namespace trnkit {
namespace {

constexpr Field<PageFault> kSavedFault{page::kHeaderSize};
constexpr u16 kUnknownRowLength = 0xffff;

}  // namespace

void append_saved_page(const ShadowPage& page, Buffer& out) {
  out.append(page.header());
  out.append_value(page.fault());
  for (size_t slot = 0; slot < page.slot_count(); ++slot) {
    out.append_value<u16>(page.knows(slot) ? page.row(slot).size() : kUnknownRowLength);
    out.append(page.row(slot));
  }
}

void load_saved_page(ByteView saved, ShadowPage& out) {
  out.forget(saved[kSavedFault]);
  put(out.header(), 0, saved.first(page::kHeaderSize));
  for (size_t at = kSavedFault.end(), slot = 0; at < saved.size(); ++slot) {
    const u16 length = saved.get<u16>(at);
    at += sizeof length;
    if (length == kUnknownRowLength) {
      out.set_unknown(slot);
    } else {
      out.set(slot, saved.sub(at, length));
      at += length;
    }
  }
}

}  // namespace trnkit
