#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "host/bigint/integer.hpp"
#include "host/bigint/modulus.hpp"
#include "host/bigint/tree_level.hpp"

namespace pqrsa::bigint {

/// The elapsed seconds that each level of a tree took on this rank, from the lowest. Levels that are built
/// subtree by subtree divide their stage's time as this rank's subtrees did.
using LevelSeconds = std::vector<double>;

/// The product of numbers that lie back to back; 1 if there are none.
Integer product(Job& job, const Extent& leaves, LevelSeconds* seconds = nullptr);

/// The products of ever larger groups of leaves, for going down to remainders and up from them.
///
/// If the budget cannot hold every level, only the upper ones are kept. Each subtree below them is then one
/// task, which rebuilds it on its device whenever it is needed.
class ProductTree {
 public:
  /// Asking for cofactor_sum() in advance lets it share the transforms of each node's children.
  enum class Extra { none, cofactor_sum };

  /// There is at least one leaf.
  ProductTree(Job& job, const Extent& leaves, Extra extra = Extra::none)
      : ProductTree(job, leaves, true, nullptr, extra) {}

  /// Restores a tree from what saved_levels() gave for the same leaves. Nothing is checked.
  ProductTree(Job& job, const Extent& leaves, const std::vector<Integer>& saved_levels);

  /// The levels that are kept, up to the root and without the leaves. Each is as long as the leaves together.
  [[nodiscard]] std::vector<Integer> saved_levels() const;

  [[nodiscard]] Integer root() const { return levels_.back().node(0); }
  /// The root as a modulus. For this and remainders(), no leaf may be zero.
  Modulus& modulus();

  /// Each of one or two values of any size modulo every leaf, by Bernstein's scaled remainder tree.
  std::vector<Extent> remainders(const std::vector<Integer>& values);

  /// The sum of weights[i] * root / leaf i, at most one limb wider than the root. Weights are no wider than
  /// leaves, and no leaf is zero.
  Integer cofactor_sum(const Extent& weights);
  /// With all weights 1. Modulo a leaf, only that leaf's cofactor remains.
  Integer cofactor_sum();
  /// The same, modulo the root.
  Integer reduced_cofactor_sum();
  /// For each leaf, the product of all the others modulo it.
  Extent cofactor_residues() { return remainders({reduced_cofactor_sum()})[0]; }

 private:
  friend Integer product(Job& job, const Extent& leaves, LevelSeconds* seconds);

  ProductTree(Job& job, const Extent& leaves, bool keep_levels, LevelSeconds* seconds, Extra extra);
  double seconds_for(const std::function<void()>& work) const;
  void build_subtrees(const std::optional<Level>& sums);
  void build(bool keep_levels, Extra extra);
  /// Each node's fraction is the value over the node's product, modulo 1, with one guard limb. Returns
  /// whether those of the leaves came out as they must.
  bool descend(std::vector<Level> fractions, const std::vector<Extent>& out);
  bool round_leaves(const Level& fractions, const Extent& out);

  [[nodiscard]] jobs::Parts subtrees() const { return {leaves_.count, std::uint64_t{1} << base_height_}; }
  [[nodiscard]] unsigned height_of(std::size_t level) const {
    return base_height_ + static_cast<unsigned>(level);
  }
  /// `products` is the work on each level of a subtree, as a multiple of building it.
  void for_each_subtree(std::uint64_t products, std::vector<Extent> reads,
                        const std::function<void(jobs::Task&, Job&)>& work);

  Job& job_;
  Extent leaves_;
  unsigned base_height_;
  std::vector<Level> levels_;  ///< From base_height_ up.
  std::optional<Modulus> modulus_;
  Integer sum_of_ones_;              ///< If it was made in advance, and has not been asked for.
  LevelSeconds* seconds_ = nullptr;  ///< Where to report them, if they are wanted.
};

}  // namespace pqrsa::bigint
