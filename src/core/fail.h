// Throwing goldref::Error with a formatted message.
#pragma once

#include <fmt/core.h>

#include <span>
#include <string>
#include <string_view>

#include "goldref/diagnostic.h"
#include "goldref/dtype.h"
#include "goldref/tensor.h"

template <>
struct fmt::formatter<goldref::DType> : fmt::formatter<fmt::string_view> {
  fmt::format_context::iterator format(goldref::DType dtype, fmt::format_context& context) const;
};

namespace goldref {

// Such as "[2, 3]".
std::string toText(std::span<const Index> numbers);

[[noreturn]] void failWith(Status status, std::string_view rule, fmt::string_view format, fmt::format_args arguments);

template <class... Args>
[[noreturn]] void fail(Status status, std::string_view rule, fmt::format_string<const Args&...> format,
                       const Args&... arguments) {
  failWith(status, rule, format, fmt::make_format_args(arguments...));
}

// States a rule of the specification. Whoever is checking a node adds its origin to the error.
template <class... Args>
void require(bool holds, std::string_view rule, fmt::format_string<const Args&...> format, const Args&... arguments) {
  if (!holds) [[unlikely]] {
    failWith(Status::Invalid, rule, format, fmt::make_format_args(arguments...));
  }
}

}  // namespace goldref
