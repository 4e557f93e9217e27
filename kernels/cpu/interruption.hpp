#pragma once

#include <functional>

namespace pqrsa::kernels::cpu {

/// While this lives, the CPU kernels that this thread calls invoke `check` between their items of work, on
/// any of their threads. If it throws, so does the kernel, and what that was writing is left undefined.
class InterruptionScope {
 public:
  explicit InterruptionScope(std::function<void()> check);
  InterruptionScope(const InterruptionScope&) = delete;
  InterruptionScope& operator=(const InterruptionScope&) = delete;
  ~InterruptionScope();

 private:
  std::function<void()> check_;
  const std::function<void()>* outer_;
};

/// For a kernel whose items are long: invokes the check, if there is one, in the middle of an item.
void check_interruption();

}  // namespace pqrsa::kernels::cpu
