#pragma once

#include <mutex>
#include <type_traits>

namespace pqrsa::kernels {

/// What the lambda returns on its first call. Unlike a local static, this does not hang in a child that was
/// forked while another thread was making it.
template <class Make>
const auto& made_once(Make make) {
  static std::once_flag flag;
  static const std::invoke_result_t<Make>* value = nullptr;
  std::call_once(flag, [&] { value = new std::invoke_result_t<Make>(make()); });
  return *value;
}

}  // namespace pqrsa::kernels
