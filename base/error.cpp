#include "base/error.hpp"

#include <cerrno>
#include <system_error>

namespace trnkit {

void Error::add_context(std::string_view where) {
  message_ = fmt::format("{}: {}", where, message_);
}

std::string errno_text() { return std::generic_category().message(errno); }

}  // namespace trnkit
