#pragma once

#include "engine/salvage.hpp"
#include "tools/command.hpp"

namespace trnkit {

void declare_salvage(Command& command, bool& salvage);

// Lists the losses on standard error, and throws the InputError that every salvage ends with.
[[noreturn]] void end_salvage(const Losses& losses);

}  // namespace trnkit
