#include "kernels/cpu/montgomery/group.hpp"

#include <array>
#include <utility>

#include "kernels/cpu/montgomery/declassify.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/montgomery/group.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/montgomery/cost-inl.hpp"
#include "kernels/cpu/montgomery/fft_ring-inl.hpp"
#include "kernels/cpu/montgomery/ladder-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pqrsa::kernels::cpu::montgomery::HWY_NAMESPACE {
namespace {

/// Converts a group's limbs to digits, computes in a ring, and converts the results back. The constructor
/// only divides the scratch space.
class GroupRun {
 public:
  GroupRun(const Job& job, Group group, Arena& arena)
      : job_(job),
        group_(group),
        arena_(arena),
        limb_digits_{limbs_for_bits(job.bits), kLimbBits},
        limbs_(arena.take(limb_digits_.count)),
        exact_(job.bits, arena),
        plain_(arena.take(exact_.size())) {}

  unsigned run(Arithmetic arithmetic, bool same_moduli) {
    gather(job_.moduli);
    exact_.set_modulus(limbs_, limb_digits_.count,
                       same_moduli || (job_.products != nullptr && arithmetic == Arithmetic::exact));
    unsigned redo = 0;
    if (arithmetic == Arithmetic::fft) {
      redo = run_fft(same_moduli);
    } else if (job_.operation == Operation::multiply_add) {
      multiply_add();
    } else if (job_.operation == Operation::public_power) {
      public_power();
    } else if (job_.operation == Operation::table_products) {
      table_products(*job_.products);
    } else {
      exponentiate(exact_);
    }
    write(redo);
    return redo;
  }

  /// Takes as much scratch space as `run` does, or more.
  void reserve(Arithmetic arithmetic) {
    if (job_.operation == Operation::table_products) arena_.take(limb_digits_.count);
    if (arithmetic == Arithmetic::exact) return reserve_ladder(exact_);
    FftRing ring(job_.bits, exact_, arena_);
    if (job_.operation == Operation::table_products) arena_.take(2 * ring.size() + 1);
    reserve_ladder(ring);
  }

 private:
  template <class Ring>
  void reserve_ladder(Ring& ring) {
    arena_.take(ring.size());
    if (job_.operation == Operation::power) [[maybe_unused]]
      const WindowLadder ladder(ring, arena_);
  }

  template <class Ring>
  void exponentiate(Ring& ring) {
    Word* const element = arena_.take(ring.size());
    if (job_.operation == Operation::fermat) {
      fermat_ladder(ring, element, limbs_, job_.bits);
    } else {
      read(plain_, job_.first);
      ring.enter(element, plain_);
      WindowLadder(ring, arena_).raise(element, job_.second, group_);
    }
    ring.leave(plain_, element);
  }

  void multiply_add() {
    Word* const operand = arena_.take(exact_.size());
    read(plain_, job_.first);
    read(operand, job_.second);
    exact_.multiply_plain(plain_, operand);
    read(operand, job_.addends);
    exact_.add_plain(plain_, operand);
  }

  void public_power() {
    Word* const element = arena_.take(exact_.size());
    read(plain_, job_.first);
    exact_.enter(plain_, plain_);
    copy(element, plain_, exact_.size());
    for (Limb bit = std::bit_floor(job_.public_exponent) / 2; bit != 0; bit /= 2) {
      exact_.square(element, word(0));
      if ((job_.public_exponent & bit) != 0) exact_.multiply(element, element, plain_);
    }
    exact_.leave(plain_, element);
  }

  /// Leaves each lane's entry for that step in limbs_. `room` has as many Words.
  void read_entries(const TableProducts& products, std::uint64_t step, Word* room) {
    const Batch chosen = packed(Span{reinterpret_cast<Limb*>(room), 0}, kLanes, limb_digits_.count);
    std::array<std::uint64_t, kLanes> rows{};
    const Group lanes(rows.data(), group_.size());
    for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
      rows[lane] = products.starts[group_[lane]].address[step % products.starts.width];
      if (products.entries == 1) continue;
      const auto* const choices =
          reinterpret_cast<const std::uint8_t*>(products.choices[group_[lane]].address);
      choose_entry(chosen[lane], products.table.slice(std::exchange(rows[lane], lane), products.entries),
                   choices[step]);
    }
    const ConstBatch source = products.entries == 1 ? products.table : chosen;
    for (std::size_t j = 0; j < limb_digits_.count; ++j) limbs_[j] = gather_limb(source, lanes, j);
  }

  void table_products(const TableProducts& products) {
    Word* const factor = arena_.take(exact_.size());
    Word* const room = arena_.take(limb_digits_.count);
    const std::uint64_t terms = products.starts.width;
    for (std::uint64_t step = 0; step < products.passes * terms; ++step) {
      read_entries(products, step, room);
      recut(step == 0 ? plain_ : factor, exact_.digits(), limbs_, limb_digits_);
      if (step == 0) continue;
      if (step % terms == 0) exact_.square(plain_, word(0));
      exact_.multiply(plain_, plain_, factor);
    }
    exact_.reduce(plain_);
  }

  /// For one pass of t terms. Entries have the exact ring's radix R, and this ring divides by its own, F. So
  /// the product starts from F^t / R^(t - 1). Returns a mask of the lanes to redo.
  Word table_products(const TableProducts& products, FftRing& ring, bool again) {
    Word* const no_inverse = arena_.take(1);
    Word* const start = arena_.take(ring.size());
    Word* const element = arena_.take(ring.size());
    Word* const factor = arena_.take(ring.size());
    Word* const room = arena_.take(limb_digits_.count);
    const std::uint64_t terms = products.starts.width;
    if (!again) {
      *no_inverse = ring.prepare();
      copy(plain_, ring.plain_radix(), exact_.size());
      for (std::uint64_t bit = std::bit_floor(terms) / 2; bit != 0; bit /= 2) {
        exact_.square(plain_, word(0));
        if ((terms & bit) != 0) exact_.multiply(plain_, plain_, ring.plain_radix());
      }
      exact_.reduce(plain_);
      ring.enter(start, plain_);
    }
    if (lanes_to_redo(*no_inverse) != 0) return *no_inverse;
    copy(element, start, ring.size());
    for (std::uint64_t step = 0; step < terms; ++step) {
      read_entries(products, step, room);
      ring.adopt(factor, limbs_, limb_digits_);
      ring.multiply(element, element, factor);
    }
    ring.leave(plain_, element);
    return ring.tripped();
  }

  unsigned run_fft(bool same_moduli) {
    const unsigned everything = (1U << group_.size()) - 1;
    if constexpr (kHasFft) {
      FftRing ring(job_.bits, exact_, arena_);
      if (job_.products != nullptr) return lanes_to_redo(table_products(*job_.products, ring, same_moduli));
      const Word no_inverse = ring.prepare();
      if (lanes_to_redo(no_inverse) == everything) return everything;
      exponentiate(ring);
      return lanes_to_redo(no_inverse | ring.tripped());
    }
    return everything;
  }

  [[nodiscard]] unsigned lanes_to_redo(Word mask) const {
    unsigned lanes = 0;
    for (std::size_t lane = 0; lane < group_.size(); ++lane) lanes |= (lane_of(mask, lane) & 1) << lane;
    return declassify_redo_mask(lanes);
  }

  void gather(ConstBatch numbers) {
    for (std::size_t j = 0; j < limb_digits_.count; ++j) limbs_[j] = gather_limb(numbers, group_, j);
  }

  void read(Word* plain, ConstBatch numbers) {
    gather(numbers);
    recut(plain, exact_.digits(), limbs_, limb_digits_);
  }

  void write(unsigned skipped_lanes) {
    if (job_.operation == Operation::fermat) {
      Word difference = plain_[0] ^ word(1);
      for (std::size_t j = 1; j < exact_.size(); ++j) difference |= plain_[j];
      limbs_[0] = mask_if_zero(difference) & word(1);
    } else {
      recut(limbs_, limb_digits_, plain_, exact_.digits());
    }
    for (std::size_t lane = 0; lane < group_.size(); ++lane) {
      if ((skipped_lanes >> lane & 1) != 0) continue;
      const Span out = job_.out[group_[lane]];
      for (std::size_t j = 0; j < out.size; ++j) out.address[j] = lane_of(limbs_[j], lane);
    }
  }

  const Job& job_;
  Group group_;
  Arena& arena_;
  Digits limb_digits_;
  Word* limbs_;
  ExactRing exact_;
  Word* plain_;  ///< The base or left factor, and then the result.
};

KernelShape shape(Operation operation, std::uint64_t bits, Arithmetic arithmetic) {
  Arena arena(nullptr);
  GroupRun({operation, bits}, {}, arena).reserve(arithmetic);
  const Digits digits = digit_kernel(bits).digits;
  return {kLanes, round_up(arena.used_limbs(), kAlignmentLimbs), multiply_adds_per_square(bits, arithmetic),
          digits.count * digits.bits};
}

unsigned run(const Job& job, Arithmetic arithmetic, Group group, Limb* scratch, bool same_moduli) {
  Arena arena(scratch);
  return GroupRun(job, group, arena).run(arithmetic, same_moduli);
}

}  // namespace
}  // namespace pqrsa::kernels::cpu::montgomery::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pqrsa::kernels::cpu::montgomery {

HWY_EXPORT(shape);
HWY_EXPORT(faster);
HWY_EXPORT(run);
HWY_EXPORT(saturate_multipliers);

KernelShape kernel_shape(Operation operation, std::uint64_t bits, Arithmetic arithmetic) {
  return HWY_DYNAMIC_DISPATCH(shape)(operation, bits, arithmetic);
}

Arithmetic faster_arithmetic(std::uint64_t bits) { return HWY_DYNAMIC_DISPATCH(faster)(bits); }

unsigned run_group(const Job& job, Arithmetic arithmetic, std::span<const std::uint64_t> indices,
                   Limb* scratch, bool same_moduli) {
  return HWY_DYNAMIC_DISPATCH(run)(job, arithmetic, indices, scratch, same_moduli);
}

double run_multiply_adds(Arithmetic arithmetic) {
  return HWY_DYNAMIC_DISPATCH(saturate_multipliers)(arithmetic);
}

}  // namespace pqrsa::kernels::cpu::montgomery
#endif
