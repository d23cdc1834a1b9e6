// Every failure is an exception. Its class says whose fault it is, and so the exit status.
#pragma once

#include <exception>
#include <string>
#include <string_view>

#include <fmt/core.h>

namespace trnkit {

// A failure around us: a full disk, a target that refuses a statement.
class Error : public std::exception {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> text, Args&&... args)
      : message_(fmt::vformat(text, fmt::make_format_args(args...))) {}

  const char* what() const noexcept override { return message_.c_str(); }
  virtual int exit_status() const { return 1; }

  // Puts "where: " before the message. Catch by reference, call this, and rethrow.
  void add_context(std::string_view where);

 private:
  std::string message_;
};

// The request is wrong.
class UsageError : public Error {
 public:
  using Error::Error;
  int exit_status() const override { return 2; }
};

// The input is damaged, incomplete or unsupported.
class InputError : public Error {
 public:
  using Error::Error;
  int exit_status() const override { return 3; }
};

// The system's words for the current errno.
std::string errno_text();

}  // namespace trnkit
