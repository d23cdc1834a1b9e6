// Each of these adds one command to the program, and has a file of its own.
#pragma once

#include "tools/command.hpp"

namespace trnkit {

// For looking at the input.

// For reading rows.

// For LSNs and transactions.

// For targets.

// For samples.

}  // namespace trnkit
