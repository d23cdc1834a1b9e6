// Functions of a C library that is loaded when the first of them is called.
//
// The clients of PostgreSQL, MySQL and Kafka bring in some thirty libraries for TLS, Kerberos and
// LDAP. Loading those at start-up takes longer than all the rest of a look-up such as `lsn at`.
#pragma once

#include <algorithm>
#include <cstddef>

namespace trnkit {

// Throws Error if the library or the function is missing.
void* find_late_function(const char* library, const char* name);

template <std::size_t Size>
struct LateName {
  constexpr LateName(const char (&name)[Size]) { std::copy_n(name, Size, text); }
  char text[Size] = {};
};

template <LateName Library, LateName Name, class Function>
struct LateFunction;

template <LateName Library, LateName Name, class Result, class... Arguments>
struct LateFunction<Library, Name, Result(Arguments...)> {
  static Result call(Arguments... arguments) {
    static const auto function =
        reinterpret_cast<Result (*)(Arguments...)>(find_late_function(Library.text, Name.text));
    return function(arguments...);
  }
};

}  // namespace trnkit

// Inside namespace trnkit, this hides the library's own declaration of `name`. A function that is
// used without it still works, but has its library loaded at start-up again.
#define TRNKIT_LATE_FUNCTION(library, name) \
  inline constexpr auto& name = LateFunction<library, #name, decltype(::name)>::call
