#include "kernels/cuda/rns/convert.cuh"
#include "kernels/cuda/rns/steps.hpp"

namespace pqrsa::kernels::cuda::residues {
namespace {

/// The work of one launch: `count` steps, which end with the step `last`.
struct StepRange {
  Wave wave;
  Steps steps;
  std::uint64_t last;
  unsigned count;
};

/// Between steps, W already holds the next step's q. On the chip that is in shared memory, and x in V is in
/// registers. The two then change places, since q is the source of the first conversion.
///
/// If `Full`, a base is exactly one chunk of kMaxChunkStrips, as at 4096 bits. That constant removes the
/// branches between the tile products, and most arithmetic on addresses. The sizes in kernels/self_test.cpp
/// must reach every form that a card uses.
template <bool OnChip, bool Full>
struct RunSteps : StepRange {
  static constexpr unsigned kThreads = kBlockThreads;

  PQRSA_DEVICE void operator()() const {
    const Group<OnChip> group(wave, layout());
    Panels panels(wave, layout());
    Chunk source(layout());
    Factor factor{};
    if (group.exists()) factor = factor_of(group, last + count - 1);
    if (group.exists()) find_first_quotient(group, factor);
    if (OnChip && group.exists()) source.load(group.home(kV));
#pragma unroll 1
    for (unsigned i = count; i-- > 0;) {
      if (OnChip && group.exists()) source.exchange(group.accumulator(kV), group.accumulator(kW));
      convert<kW>(group, source, panels, factor);
      if (i > 0 && group.exists()) factor = factor_of(group, last + i - 1);
      convert<kV>(group, source, panels, factor, i > 0);
    }
    panels.close();
    if (OnChip && group.exists()) {
      source.store(group.home(kV));
#pragma unroll 1
      for (unsigned strip = 0; strip < layout().strips; ++strip)
        Strip::load(group.accumulator(kW), strip).store(group.home(kW), strip);
    }
  }

  [[nodiscard]] PQRSA_DEVICE Layout layout() const {
    if constexpr (Full) return {kMaxChunkStrips, 1, kMaxChunkStrips};
    if constexpr (OnChip) return {wave.layout.strips, 1, wave.layout.strips};
    return wave.layout;
  }

  [[nodiscard]] PQRSA_DEVICE Factor factor_of(const Group<OnChip>& group, std::uint64_t step) const {
    if (steps.looks_up(step)) {
      look_up(group, group.by_number([&](unsigned i) { return steps.digit(step, i); }));
    }
    return {steps.squares(step), steps.slot(),
            group.by_number([&](unsigned i) { return steps.doubles(step, i); })};
  }

  PQRSA_DEVICE void find_first_quotient(const Group<OnChip>& group, const Factor& factor) const {
#pragma unroll 1
    for (unsigned strip = 0; strip < layout().strips; ++strip) {
      Channels<kW, OnChip>(group, strip)
          .quotient(group.columns(kW, strip), Strip::load(group.home(kW), strip), factor)
          .store(group.accumulator(kW), strip);
    }
  }
};

template <bool OnChip, bool Full>
void launch_steps(Stream& stream, const StepRange& range, unsigned blocks, std::size_t bytes) {
  launch(stream, RunSteps<OnChip, Full>{range}, blocks, bytes);
}

/// The tile products of a conversion, and nothing else.
struct Spin {
  static constexpr unsigned kThreads = kBlockThreads;
  static constexpr unsigned kPanelQuads = kMaxChunkStrips * kStripQuads;
  Limb* sink;
  unsigned rounds;

  PQRSA_DEVICE void operator()() const {
    // Bytes that look random draw as much power as real ones, and power is what limits a card's clock.
    const auto noise = [](unsigned seed) {
      return quad_of([&](unsigned word) { return (seed * 4 + word) * 0x9E3779B1U * (seed | 1); });
    };
    for (unsigned i = thread_index(); i < kPanelQuads; i += kThreads) shared_memory<Quad>()[i] = noise(i);
    finish_copies();
    sync_block();
    const Strip words{{noise(thread_index()), noise(~thread_index())}};
    const auto left = [&](unsigned, unsigned tile) -> const Quad& { return words.tiles[tile]; };
    StripSums sums;
#pragma unroll 1
    for (unsigned round = 0; round < rounds; ++round)
      multiply_tiles<kMaxChunkStrips>(sums.tiles, left, shared_memory<RightTile>(), kMaxChunkStrips);
    Limb total = 0;
#pragma unroll
    for (unsigned i = 0; i < kGroupTiles * kQuadWords; ++i)
      total += sums.joined(i / kQuadWords, i % kQuadWords);
    // This is hardly ever true, but the compiler cannot rule it out, and so keeps the products.
    if (total == rounds) *sink = total;
  }
};

/// What a warp's step counts for in the launch budget.
std::uint64_t step_instructions(const Card& card, const Layout& layout) {
  // A tile product counts for the clocks that a multiprocessor may need. The slowest tensor cores do 1024 of
  // its 4096 multiply-adds in a clock. Some Turing cards have none, and are allowed four times as long.
  const std::uint64_t tile_product = card.architecture < 80 ? 16 : 4;
  const std::uint64_t source_strip = tile_product * kGroupTiles * kPlanes + 8;
  constexpr std::uint64_t kRestOfPanel = 600;
  // The channel products and the look-up, in both bases.
  constexpr std::uint64_t kStripProducts = 1200;
  const std::uint64_t panels = std::uint64_t{2} * layout.chunks * layout.strips;
  return panels * (layout.chunk_strips * source_strip + kRestOfPanel) + layout.strips * kStripProducts;
}

}  // namespace

void run_steps(Stream& stream, const Wave& wave, const Steps& steps) {
  const Card& card = stream.card();
  const Placement placement = Placement::of(card, wave.layout);
  const bool full = wave.layout.strips == kMaxChunkStrips;
  const auto start_on_chip = full ? launch_steps<true, true> : launch_steps<true, false>;
  const auto start_off_chip = full ? launch_steps<false, true> : launch_steps<false, false>;
  const auto start = placement.on_chip ? start_on_chip : start_off_chip;
  const unsigned blocks = std::min(wave.groups, card.multiprocessors);
  const std::uint64_t most = std::max<std::uint64_t>(
      card.launch_instructions / kBlockWarps / step_instructions(card, wave.layout), 1);
  for_each_part(steps.count(), most, [&](std::uint64_t done, std::uint64_t count) {
    start(stream, {wave, steps, steps.count() - done - count, static_cast<unsigned>(count)}, blocks,
          placement.shared_bytes);
  });
}

double spin(Stream& stream, Limb* sink) {
  // A small share of the budget is long enough to time. The emulator needs only to run the kernel.
#ifdef PQRSA_EMULATED
  constexpr unsigned kRounds = 1;
#else
  constexpr unsigned kRounds = 1U << 12;
#endif
  const unsigned blocks = stream.card().multiprocessors;
  launch(stream, Spin{sink, kRounds}, blocks, Spin::kPanelQuads * sizeof(Quad));
  constexpr unsigned kSourceBytes = kMaxChunkStrips * kStripChannels * sizeof(Word);
  return 1.0 * blocks * kBlockWarps * kRounds * kGroupNumbers * kStripChannels * kPlanes * kSourceBytes;
}

}  // namespace pqrsa::kernels::cuda::residues
