// The model of kernels/cuda/device.cuh, which states the contracts and is the only file to include this one.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <typeinfo>

#include "tests/emulator/block.hpp"

#define PQRSA_DEVICE inline
#define PQRSA_HOST_DEVICE inline

namespace pqrsa::kernels::cuda {

using emulator::Site;

template <class Kernel>
const void* entry_point() {
  static_assert(Kernel::kThreads <= 1024);
  const auto run = [](const void* kernel) { (*static_cast<const Kernel*>(kernel))(); };
  const auto clear_padding = []([[maybe_unused]] void* kernel) {
#if __has_builtin(__builtin_clear_padding)
    __builtin_clear_padding(static_cast<Kernel*>(kernel));
#endif
  };
  static const emulator::KernelType type{run, clear_padding, sizeof(Kernel), Kernel::kThreads,
                                         typeid(Kernel).name()};
  return &type;
}

inline unsigned thread_index() { return emulator::position.thread; }
inline unsigned block_threads() { return emulator::position.grid.threads; }
inline std::uint64_t block_index() { return emulator::position.block; }
inline std::uint64_t grid_blocks() { return emulator::position.grid.blocks; }

template <class T>
T* shared_memory() {
  return reinterpret_cast<T*>(emulator::position.shared);
}

inline void sync_block(Site site = Site::here()) { emulator::meet_block(site); }
inline void sync_block_anywhere() { emulator::meet_block(Site::here()); }
inline void sync_warp(Site site = Site::here()) { emulator::meet_warp(0, site); }

template <class T>
T shuffle(T value, unsigned source, unsigned lanes = kWarpLanes, Site site = Site::here()) {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8);
  if (!std::has_single_bit(lanes) || lanes > kWarpLanes) emulator::fail("a shuffle of a bad width", site);
  // Not meeting for nothing makes whole commands at 512 bits several times faster.
  if (lanes == 1) return value;
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  const unsigned lane = (thread_index() % kWarpLanes & ~(lanes - 1)) | (source & (lanes - 1));
  std::memcpy(&value, &emulator::meet_warp(bits, site)[lane], sizeof value);
  return value;
}

inline Word ballot(bool predicate, Site site = Site::here()) {
  std::uint64_t bits = 0;
  const std::uint64_t own = std::uint64_t{predicate} << thread_index() % kWarpLanes;
  for (const std::uint64_t bit : emulator::meet_warp(own, site)) bits |= bit;
  return static_cast<Word>(bits);
}

inline Word multiply_high(Word left, Word right) {
  return static_cast<Word>(std::uint64_t{left} * right >> 32);
}
inline std::uint64_t multiply_high(std::uint64_t left, std::uint64_t right) {
  return static_cast<std::uint64_t>(static_cast<__uint128_t>(left) * right >> 64);
}
inline Word minimum(Word left, Word right) {
  const std::uint64_t difference = std::uint64_t{left} - right;
  return right + static_cast<Word>(difference & difference >> kWordBits);
}
/// Without a branch, like the card's instruction, so that Valgrind finds only those of the kernels.
inline unsigned leading_zeros(Word value) {
  unsigned zeros = 0;
  for (unsigned bit = 0; bit < kWordBits; ++bit)
    zeros += static_cast<unsigned>(((std::uint64_t{value} >> bit) - 1) >> 63);
  return zeros;
}

inline Word atomic_add(Word* target, Word value) { return std::atomic_ref(*target).fetch_add(value); }

/// The place is spoilt first, so that a kernel which uses it too early gets wrong results.
template <class T>
void start_copy(T* to, const T* from) {
  static_assert(sizeof(T) == emulator::Copy::kBytes);
  std::memset(to, 0xA5, sizeof(T));
  emulator::pending_copies().push_back({to, from});
}

inline void finish_copies() {
  for (const emulator::Copy& copy : emulator::pending_copies()) std::memcpy(copy.to, copy.from, copy.kBytes);
  emulator::pending_copies().clear();
}

class CarryChain {
 public:
  Word add(Word left, Word right, Site site = Site::here()) {
    const std::uint64_t sum = std::uint64_t{left} + right + flag(site);
    flag_ = sum >> 32;
    return static_cast<Word>(sum);
  }

  void multiply_add(Word& low, Word& high, Word left, Word right, Site site = Site::here()) {
    const std::uint64_t bottom = std::uint64_t{left} * right + low + flag(site);
    const std::uint64_t top = (bottom >> 32) + high;
    low = static_cast<Word>(bottom);
    high = static_cast<Word>(top);
    flag_ = top >> 32;
  }

  Word carry(Site site = Site::here()) {
    const Word out = add(0, 0, site);
    ++emulator::position.carry_epoch;
    return out;
  }

 private:
  [[nodiscard]] std::uint64_t flag(Site site) const {
    if (epoch_ != emulator::position.carry_epoch) emulator::fail("a carry chain that had ended", site);
    return flag_;
  }

  std::uint64_t epoch_ = ++emulator::position.carry_epoch;
  std::uint64_t flag_ = 0;
};

}  // namespace pqrsa::kernels::cuda

#include "tests/emulator/tile_model.hpp"
