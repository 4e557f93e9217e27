#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "host/bigint/integer.hpp"

namespace pqrsa::bigint {

using kernels::Method;

/// The user's choice of method; none for "auto".
using MethodOption = std::optional<Method>;

std::string_view method_name(Method method);

/// Times a full batch of exponentiations, and gives the seconds for each exponent bit of one.
double measure_exponent_bit(Job& job, Method method, std::uint64_t width);

/// The user's choice, or else the method that is faster on this rank's device at this width.
Method choose_method(Job& job, MethodOption option, std::uint64_t width);

}  // namespace pqrsa::bigint
