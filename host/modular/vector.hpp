// Vectors of residues modulo one number, which outlive any job and stay on their device in Montgomery's form.
// Every product is a kernels::TableProducts.
#pragma once

#include <functional>

#include "host/modular/device.hpp"

namespace pqrsa::modular {

using Places = std::vector<std::uint64_t>;

/// It is never changed once it is made, and copies share their memory.
struct Vector {
  std::shared_ptr<const kernels::Buffer> memory;
  std::uint64_t count = 0;  ///< The residues are followed by a 1, which pads short products.
};

/// Its vectors serve every other VectorRing of the same modulus on the same kind of device.
class VectorRing {
 public:
  /// The modulus is odd and at least 3. `check_stop` is called often, on any thread, and may throw.
  VectorRing(kernels::Backend& backend, mpz_class modulus, std::function<void()> check_stop = [] {});

  [[nodiscard]] const mpz_class& modulus() const { return modulus_; }
  [[nodiscard]] kernels::Backend& backend() const { return backend_; }

  /// Residue i is value(i), which is below the modulus.
  [[nodiscard]] Vector upload(std::uint64_t count,
                              const std::function<mpz_class(std::uint64_t)>& value) const;
  [[nodiscard]] Numbers download(const Vector& vector, std::uint64_t first, std::uint64_t count) const;

  /// The place vector.count stands for 1. Places are not kept secret.
  [[nodiscard]] Vector take(const Vector& vector, std::span<const std::uint64_t> places) const;
  [[nodiscard]] Vector joined(const Vector& first, const Vector& second) const;
  [[nodiscard]] Vector multiply(const Vector& left, const Vector& right) const;
  /// The product of each group. Group i has the residues at members[ends[i - 1]] up to members[ends[i]].
  [[nodiscard]] Vector group_products(Vector vector, Places members, Places ends) const;
  /// By Montgomery's trick. The residues are units, and no secret.
  [[nodiscard]] Vector invert(const Vector& vector) const;
  /// The exponents are secret, but for whether any is negative and the length of the longest. One may serve
  /// for all.
  [[nodiscard]] Vector power(const Vector& bases, std::span<const mpz_class> exponents) const;

  // These serve host/modular/multi_power.hpp.

  [[nodiscard]] Vector allocate(std::uint64_t count) const;
  /// A kernels::TableProducts, with its starts and choices on the host.
  struct Recipe {
    std::uint64_t terms = 1;
    std::span<const std::uint64_t> starts;  ///< Those of each product, or of all.
    unsigned entries = 1;
    std::span<const Limb> choices = {};  ///< Each product has choice_limbs() of them.
    std::uint64_t passes = 1;

    [[nodiscard]] std::uint64_t choice_limbs() const { return limbs_for_bytes(passes * terms); }
  };
  /// Sets `count` residues of `out` from `first` on.
  void fill(const Vector& out, std::uint64_t first, std::uint64_t count, const Vector& table,
            const Recipe& recipe) const;

 private:
  [[nodiscard]] kernels::Batch batch(const Vector& vector, std::uint64_t first, std::uint64_t count) const;
  [[nodiscard]] kernels::Buffer on_device(std::span<const Limb> limbs) const;
  /// Montgomery's product of each of those residues and a plain number.
  [[nodiscard]] Vector times(const Vector& vector, std::uint64_t first, std::uint64_t count,
                             const mpz_class& factor) const;

  kernels::Backend& backend_;
  mpz_class modulus_;
  std::function<void()> check_stop_;
  std::uint64_t width_;
  mpz_class radix_;
  kernels::Buffer modulus_memory_;
};

}  // namespace pqrsa::modular
