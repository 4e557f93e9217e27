#include "kernels/cuda/montgomery/kernels.hpp"
#include "kernels/cuda/parts.hpp"
#include "kernels/cuda/shape.hpp"

namespace pqrsa::kernels::cuda {
namespace {

class CudaMontgomery final : public Montgomery {
 public:
  explicit CudaMontgomery(Stream& stream) : stream_(stream) {}

  void fermat(Span flags, ConstBatch numbers, std::uint64_t bits, Span workspace) override {
    montgomery::fermat(stream_, flags, numbers, bits, workspace);
  }
  std::uint64_t fermat_workspace(std::uint64_t count, std::uint64_t bits) override {
    return montgomery::fermat_workspace(stream_.card(), count, limbs_for_bits(bits));
  }

  void power(Batch out, ConstBatch base, ConstBatch exponent, ConstBatch modulus, Span workspace) override {
    montgomery::power(stream_, out, base, exponent, modulus, workspace);
  }
  std::uint64_t power_workspace(std::uint64_t count, std::uint64_t width) override {
    return montgomery::power_workspace(stream_.card(), count, width);
  }

  void multiply_add(Batch out, ConstBatch left, ConstBatch right, ConstBatch addend, ConstBatch modulus,
                    Span /*workspace*/) override {
    montgomery::multiply_add(stream_, out, left, right, addend, modulus);
  }
  void public_power(Batch out, ConstBatch base, Limb exponent, ConstBatch modulus,
                    Span /*workspace*/) override {
    montgomery::public_power(stream_, out, base, exponent, modulus);
  }

  void table_products(const TableProducts& products, Span /*workspace*/) override {
    montgomery::table_products(stream_, products);
  }
  std::uint64_t table_workspace(std::uint64_t /*count*/, std::uint64_t /*width*/) override { return 0; }
  std::uint64_t radix_bits(std::uint64_t width) override { return Shape::holding(width).limbs() * kLimbBits; }

  std::uint64_t full_batch(std::uint64_t bits) override {
    return montgomery::resident_tests(stream_.card(), limbs_for_bits(bits));
  }

  /// A squaring per bit. In each of its rows, a lane takes (words + 1) / 2 products, and `words` to reduce.
  double multiply_adds_per_test(std::uint64_t bits) override {
    const Shape shape = Shape::holding(limbs_for_bits(bits));
    const double rows = shape.lanes * shape.words;
    return static_cast<double>(bits) * rows * shape.lanes * (3 * shape.words + 1) / 2;
  }
  double measure_multiply_add_ceiling(std::uint64_t /*bits*/) override {
    return montgomery::measure_ceiling(stream_);
  }

 private:
  Stream& stream_;
};

}  // namespace

std::unique_ptr<Montgomery> make_montgomery(Stream& stream) {
  return std::make_unique<CudaMontgomery>(stream);
}

}  // namespace pqrsa::kernels::cuda
