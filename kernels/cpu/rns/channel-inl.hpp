// The arithmetic of kernels/rns/channel.hpp on a vector of words, each in a 64-bit lane. Channels have at
// most 30 bits. Highway includes this file once for each instruction set.
#if defined(PQRSA_RNS_CHANNEL_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef PQRSA_RNS_CHANNEL_INL
#undef PQRSA_RNS_CHANNEL_INL
#else
#define PQRSA_RNS_CHANNEL_INL
#endif

#include <hwy/highway.h>

#include "kernels/rns/channel.hpp"

HWY_BEFORE_NAMESPACE();
namespace pqrsa::kernels::cpu::residues::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::ScalableTag<std::uint64_t> kLanes;
inline constexpr hn::ScalableTag<std::uint32_t> kHalves;
using Vector = hn::Vec<decltype(kLanes)>;

#if HWY_TARGET == HWY_SCALAR
HWY_INLINE Vector factor(rns::Word word) { return hn::Set(kLanes, word); }
HWY_INLINE Vector smaller(Vector first, Vector second) {
  const auto other = static_cast<rns::Word>(hn::GetLane(second));
  const Limb word = hn::GetLane(first);
  return hn::Set(kLanes, word ^ ((word ^ other) & rns::mask_if<Limb>(other < word)));
}
#else
/// `word` in the low half of every lane, for `product`. The high half may be anything.
HWY_INLINE Vector factor(rns::Word word) { return hn::BitCast(kLanes, hn::Set(kHalves, word)); }
/// The smaller of the low halves. The high half of `first` is zero.
HWY_INLINE Vector smaller(Vector first, Vector second) {
  return hn::BitCast(kLanes, hn::Min(hn::BitCast(kHalves, first), hn::BitCast(kHalves, second)));
}
#endif

/// Of the low halves of the lanes.
HWY_INLINE Vector product(Vector left, Vector right) {
  return hn::MulEven(hn::BitCast(kHalves, left), hn::BitCast(kHalves, right));
}

class Channel {
 public:
  HWY_INLINE explicit Channel(const rns::Channel& channel)
      : modulus_(hn::Set(kLanes, channel.modulus)),
        inverse_(factor(channel.inverse)),
        radix_(factor(channel.radix)) {}
  /// With another channel in each lane.
  HWY_INLINE Channel(Vector moduli, Vector inverses, Vector radices)
      : modulus_(moduli), inverse_(inverses), radix_(radices) {}

  [[nodiscard]] HWY_INLINE Vector add(Vector left, Vector right) const {
    const Vector sum = hn::Add(left, right);
    return smaller(sum, hn::Sub(sum, modulus_));
  }

  /// For a value below m 2^32.
  [[nodiscard]] HWY_INLINE Vector reduce(Vector value) const {
    const Vector difference = hn::ShiftRight<32>(hn::Sub(value, product(product(value, inverse_), modulus_)));
    return smaller(difference, hn::Add(difference, modulus_));
  }

  /// For any 64 bits. The prime is so near its power of two that 2^32 mod m is far below m.
  [[nodiscard]] HWY_INLINE Vector reduce_sum(Vector sum) const {
    const Vector low = hn::And(sum, hn::Set(kLanes, 0xFFFFFFFF));
    return reduce(hn::Add(product(hn::ShiftRight<32>(sum), radix_), low));
  }

  [[nodiscard]] HWY_INLINE Vector multiply(Vector left, Vector right) const {
    return reduce(product(left, right));
  }

 private:
  Vector modulus_;
  Vector inverse_;
  Vector radix_;
};

}  // namespace pqrsa::kernels::cpu::residues::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
