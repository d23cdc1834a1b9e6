#pragma once

#include "apply/target.hpp"

namespace trnkit {

// A SQL script that shows what a load of these tables would create, what to add at cut-over, and
// in comments what is not carried over. It asks the target only what it is.
std::string plan_script(const TargetOptions& options, const std::vector<const Table*>& tables);

// A T-SQL default that is a number or a string, without its brackets and quotes. Else nothing.
std::optional<std::string> plain_default(std::string_view expression);

}  // namespace trnkit
