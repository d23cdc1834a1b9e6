// From the SID that a transaction logs to a name for people.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/source.hpp"

namespace trnkit {

// "S-1-5-21-..." for a Windows account, and "0x..." for any other.
std::string sid_text(ByteView sid);

// Finds logins among the database's users, reading the catalog only when it has to.
class LoginNames {
 public:
  explicit LoginNames(Source& source) : source_(source) {}

  // The SID as text if no name is known.
  const std::string& name_of(const std::string& sid);

  // Whether one of `wanted` is its name or its SID, in any letter case.
  bool is_one_of(const std::string& sid, const std::vector<std::string>& wanted);

 private:
  Source& source_;
  std::optional<Snapshot> catalog_;
  bool catalog_tried_ = false;
  std::map<std::string, std::string> names_;
};

}  // namespace trnkit
