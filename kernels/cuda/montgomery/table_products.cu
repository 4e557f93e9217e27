// A long product takes several launches, and waits in `out` between them. One table serves many products, so
// reading all the entries of a term costs the cache's bandwidth, and not the memory's.
#include "kernels/cuda/montgomery/kernels.hpp"
#include "kernels/cuda/montgomery/modulus.cuh"

namespace pqrsa::kernels::cuda::montgomery {
namespace {

/// Does the steps from `first` up to `end`. Step p T + t is term t of pass p.
template <std::size_t W>
struct MultiplyEntries {
  static constexpr unsigned kThreads = kGroupThreads;
  unsigned lanes;
  TableProducts products;
  std::uint64_t first;
  std::uint64_t end;

  PQRSA_DEVICE void operator()() const {
    const Group<W> group(lanes, products.out.count);
    if (group.idle()) return;
    const Modulus<W> modulus(group, {products.modulus.address, 1, products.modulus.size, 0});
    Share<W> product = first == 0 ? factor(group, 0) : group.load(products.out);
#pragma unroll 1
    for (std::uint64_t step = std::max<std::uint64_t>(first, 1); step < end; ++step) {
      if (step % products.starts.width == 0) product = modulus.square(product);
      product = modulus.multiply(product, factor(group, step));
    }
    group.store(products.out, product);
  }

  [[nodiscard]] PQRSA_DEVICE Share<W> factor(const Group<W>& group, std::uint64_t step) const {
    const Limb start = products.starts[group.index()].address[step % products.starts.width];
    Word choice = 0;
    if (products.entries > 1)
      choice = low_word(products.choices[group.index()].address[step / kLimbBytes] >> step % kLimbBytes * 8) &
               0xFF;
    Share<W> value{};
#pragma unroll 1
    for (Word entry = 0; entry < products.entries; ++entry) {
      const Share<W> offered =
          group.load({products.table[start + entry].address, 1, products.table.width, 0});
      const Word mask = mask_of(((choice ^ entry) - 1) >> (kWordBits - 1));
#pragma unroll
      for (unsigned i = 0; i < W; ++i) value[i] |= offered[i] & mask;
    }
    return value;
  }
};

}  // namespace

void table_products(Stream& stream, const TableProducts& products) {
  const Shape shape = Shape::holding(products.out.width);
  const std::uint64_t step_instructions = product_instructions(shape) + square_instructions(shape) +
                                          (8 * shape.words + 32) * products.entries + 256;
  const std::uint64_t steps = products.passes * products.starts.width;
  shape.dispatch([&](auto words) {
    const std::uint64_t most_steps =
        steps_per_launch<MultiplyEntries<words>>(stream.card(), step_instructions);
    const std::uint64_t wave =
        resident_blocks<MultiplyEntries<words>>(stream.card()) * (kGroupThreads / shape.lanes);
    // A launch is several whole waves of blocks, or some steps of one wave.
    const std::uint64_t most = wave * std::max<std::uint64_t>(most_steps / steps, 1);
    for_each_part(products.out.count, most, [&](std::uint64_t first, std::uint64_t count) {
      TableProducts part = products;
      part.out = products.out.slice(first, count);
      part.starts = products.starts.slice(first, count);
      part.choices = products.choices.slice(first, count);
      for_each_part(steps, most_steps, [&](std::uint64_t done, std::uint64_t some) {
        launch_groups(stream, MultiplyEntries<words>{shape.lanes, part, done, done + some}, count);
      });
    });
  });
}

}  // namespace pqrsa::kernels::cuda::montgomery
