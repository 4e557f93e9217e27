#include "host/bigint/tree.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <mutex>
#include <numeric>

#include "host/bigint/check.hpp"
#include "host/bigint/multiply.hpp"
#include "host/bigint/sum.hpp"

namespace pqrsa::bigint {
namespace {

// A fraction loses at most 2 units of its last limb per level, and a cofactor sum is below the root times the
// number of leaves, so one extra limb serves each.
constexpr std::uint64_t kGuardLimbs = 1;
// Beside its levels, a tree in use holds about this many more numbers of a level's size.
constexpr std::uint64_t kWorkingLevels = 8;
// A subtree of 128 MiB takes seconds, so that progress shows.
constexpr std::uint64_t kMaxSubtreeLimbs = 1 << 24;

/// The height of the subtrees that are not kept; 0 if the whole tree fits.
unsigned choose_base_height(const Job& job, const Extent& leaves, bool keep_levels) {
  const auto limbs_held = [&](std::uint64_t count) {
    return count * leaves.width * (keep_levels ? std::bit_width(count) + kWorkingLevels : 3);
  };
  if (limbs_held(leaves.count) <= job.resident_room()) return 0;
  // Each lane of several ranks or cards gets a few subtrees.
  const jobs::Layout& layout = job.layout();
  const std::uint64_t most = leaves.count / (layout.ranks * layout.devices > 1 ? 2 * layout.lanes : 2);
  const auto suits_a_task = [&](std::uint64_t count) {
    const std::uint64_t limbs = count * leaves.width;
    return count <= most && limbs <= kMaxSubtreeLimbs && limbs_held(count) <= job.task_limbs() / 2 &&
           limbs * std::bit_width(count) * (keep_levels ? 4 : 1) <= job.longest_task_limbs();
  };
  unsigned height = 0;
  while (suits_a_task(std::uint64_t{2} << height)) ++height;
  return height;
}

bool all_zero(const storage::SecretLimbs& faults) {
  return std::ranges::all_of(faults, [](Limb fault) { return fault == 0; });
}

}  // namespace

Integer product(Job& job, const Extent& leaves, LevelSeconds* seconds) {
  if (leaves.count == 0) return small_integer(job, 1);
  return ProductTree(job, leaves, false, seconds, ProductTree::Extra::none).root();
}

ProductTree::ProductTree(Job& job, const Extent& leaves, bool keep_levels, LevelSeconds* seconds, Extra extra)
    : job_(job),
      leaves_(leaves),
      base_height_(job.least(choose_base_height(job, leaves, keep_levels))),
      seconds_(seconds) {
  const CheckPrime prime(job);
  verified("a product tree", [&] {
    build(keep_levels, extra);
    return prime.residue(job, root()) == prime.residue_of_product(job, leaves);
  });
}

ProductTree::ProductTree(Job& job, const Extent& leaves, const std::vector<Integer>& saved_levels)
    : job_(job), leaves_(leaves), base_height_(std::bit_width(leaves.count - 1) + 1 - saved_levels.size()) {
  if (base_height_ == 1) {
    base_height_ = 0;
    levels_.emplace_back(leaves);
  }
  for (const Integer& limbs : saved_levels) levels_.emplace_back(limbs, leaves, height_of(levels_.size()));
}

std::vector<Integer> ProductTree::saved_levels() const {
  std::vector<Integer> saved;
  for (std::size_t level = base_height_ == 0 ? 1 : 0; level < levels_.size(); ++level)
    saved.push_back(levels_[level].limbs());
  return saved;
}

void ProductTree::for_each_subtree(std::uint64_t products, std::vector<Extent> reads,
                                   const std::function<void(jobs::Task&, Job&)>& work) {
  reads.push_back(leaves_);
  job_.run({.name = "subtrees",
            .tasks = subtrees().count(),
            .task_limbs = job_.task_limbs(),
            .cost_limbs = products * base_height_ * leaves_.count * leaves_.width,
            .reads = std::move(reads),
            .run = [&](jobs::Task& task) {
              Job inner(task);
              work(task, inner);
            }});
}

double ProductTree::seconds_for(const std::function<void()>& work) const {
  const auto start = std::chrono::steady_clock::now();
  work();
  if (seconds_ != nullptr) job_.backend().synchronize();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void ProductTree::build_subtrees(const std::optional<Level>& sums) {
  LevelSeconds shares(base_height_, 1e-9);
  std::mutex mutex;
  const double elapsed = seconds_for([&] {
    for_each_subtree(sums ? 2 : 1, {}, [&](jobs::Task& task, Job& inner) {
      LevelSeconds own;
      const ProductTree subtree(inner, subtrees().of(leaves_, task), false,
                                seconds_ != nullptr ? &own : nullptr,
                                sums ? Extra::cofactor_sum : Extra::none);
      copy(inner, levels_[0].node(task.index()), subtree.root());
      if (sums) copy(inner, sums->node(task.index()), subtree.sum_of_ones_);
      const std::lock_guard lock(mutex);
      for (std::size_t i = 0; i < own.size(); ++i) shares[i] += own[i];
    });
  });
  if (seconds_ == nullptr) return;
  const double total = std::reduce(shares.begin(), shares.end());
  for (const double share : shares) seconds_->push_back(elapsed * share / total);
}

void ProductTree::build(bool keep_levels, Extra extra) {
  levels_.clear();
  if (seconds_ != nullptr) seconds_->clear();
  levels_.push_back(base_height_ == 0 ? Level(leaves_) : Level(job_, "level", leaves_, base_height_, 0));
  std::optional<Level> sums;
  if (extra == Extra::cofactor_sum) {
    sums = base_height_ == 0 ? Level(small_integer(job_, 1).repeated(leaves_.count))
                             : Level(job_, "sums", leaves_, base_height_, kGuardLimbs);
  }
  if (base_height_ != 0) build_subtrees(sums);
  for (unsigned height = base_height_ + 1; levels_.back().count() > 1; ++height) {
    const Level below = levels_.back();
    const Level above(job_, "level", leaves_, height, 0);
    const std::optional<Level> sums_below = sums;
    if (sums) sums.emplace(job_, "sums", leaves_, height, kGuardLimbs);
    const double seconds = seconds_for([&] {
      for (const SiblingBatch& group : below.sibling_batches()) {
        if (group.only_child) {
          copy(job_, above.parents(group), below.left(group));
          if (sums) copy(job_, sums->parents(group), sums_below->left(group));
          continue;
        }
        Products products{.inputs = {below.left(group), below.right(group)},
                          .sums = {{above.parents(group), {{0, 1}}}}};
        if (sums) {
          products.inputs.insert(products.inputs.end(), {sums_below->left(group), sums_below->right(group)});
          products.sums.push_back({sums->parents(group), {{2, 1}, {3, 0}}});
        }
        multiply(job_, products);
      }
    });
    if (seconds_ != nullptr) seconds_->push_back(seconds);
    if (!keep_levels) levels_.clear();
    levels_.push_back(above);
  }
  if (sums) sum_of_ones_ = sums->node(0);
}

Modulus& ProductTree::modulus() {
  if (!modulus_) modulus_.emplace(job_, root());
  return *modulus_;
}

std::vector<Extent> ProductTree::remainders(const std::vector<Integer>& values) {
  std::vector<Extent> out;
  verified("a remainder tree", [&] {
    out.clear();
    std::vector<Level> fractions;
    for (const Integer& value : values) {
      fractions.emplace_back(modulus().fraction(value));
      out.push_back(job_.create("remainders", leaves_.count, leaves_.width));
    }
    const bool right = descend(std::move(fractions), out);
    if (!right) modulus().forget();
    return right;
  });
  return out;
}

bool ProductTree::descend(std::vector<Level> fractions, const std::vector<Extent>& out) {
  for (std::size_t level = levels_.size() - 1; level-- > 0;) {
    const Level& nodes = levels_[level];
    std::vector<Level> below;
    while (below.size() < fractions.size())
      below.emplace_back(job_, "fractions", leaves_, height_of(level), kGuardLimbs);
    for (const SiblingBatch& group : nodes.sibling_batches()) {
      if (group.only_child) {
        for (std::size_t i = 0; i < below.size(); ++i)
          copy(job_, below[i].left(group), fractions[i].parents(group));
        continue;
      }
      // A child's fraction is its parent's times its sibling. The whole part wraps around onto the lowest
      // limbs, and both are dropped.
      Products products{.inputs = {nodes.left(group), nodes.right(group)},
                        .sums = {},
                        .wrap_limbs = wrap_length(fractions[0].parents(group).width)};
      for (unsigned i = 0; i < below.size(); ++i) {
        products.inputs.push_back(fractions[i].parents(group));
        products.sums.push_back({below[i].left(group), {{2 + i, 1}}, products.inputs[1].width});
        products.sums.push_back({below[i].right(group), {{2 + i, 0}}, products.inputs[0].width});
      }
      multiply(job_, products);
    }
    fractions = std::move(below);
  }

  if (base_height_ == 0) {
    bool right = true;
    for (std::size_t i = 0; i < out.size(); ++i) right = round_leaves(fractions[i], out[i]) && right;
    return right;
  }
  const Extent faults = job_.create_on_host("faults", subtrees().count(), 1);
  for_each_subtree(
      2 + out.size(), std::vector(out.size(), fractions[0].limbs()), [&](jobs::Task& task, Job& inner) {
        std::vector<Level> tops;
        std::vector<Extent> ours;
        for (std::size_t i = 0; i < out.size(); ++i) {
          tops.emplace_back(fractions[i].node(task.index()));
          ours.push_back(subtrees().of(out[i], task));
        }
        const Limb fault =
            ProductTree(inner, subtrees().of(leaves_, task)).descend(std::move(tops), ours) ? 0 : 1;
        task.write(faults[task.index()], {&fault, 1});
      });
  return all_zero(job_.fetch(faults));
}

/// A leaf times its fraction is a whole number, which a fault anywhere above would spoil.
bool ProductTree::round_leaves(const Level& fractions, const Extent& out) {
  const std::uint64_t width = leaves_.width;
  const Extent scaled = job_.create("scaled", leaves_.count, width + kGuardLimbs);
  multiply(job_, {.inputs = {fractions.nodes(), leaves_}, .sums = {{scaled, {{0, 1}}, width}}});

  const jobs::Parts parts = number_parts(job_, leaves_, 4);
  const Extent faults = job_.create_on_host("faults", parts.count(), 1);
  job_.run({.name = "round",
            .tasks = parts.count(),
            .task_limbs = parts.size * (3 * width + kGuardLimbs) + kernels::kAlignmentLimbs,
            .data = [&](std::uint64_t part) { return scaled[parts.first(part)]; },
            .run =
                [&](jobs::Task& task) {
                  const bool whole = task.backend().multiplier().round_remainders(
                      task.output(parts.of(out, task)), task.input(parts.of(scaled, task)),
                      task.input(parts.of(leaves_, task)), task.scratch(kernels::kAlignmentLimbs));
                  const Limb fault = whole ? 0 : 1;
                  task.write(faults[task.index()], {&fault, 1});
                }});
  return all_zero(job_.fetch(faults));
}

Integer ProductTree::cofactor_sum(const Extent& weights) {
  Level sums(weights);
  if (base_height_ != 0) {
    sums = Level(job_, "sums", leaves_, base_height_, kGuardLimbs);
    for_each_subtree(3, {weights}, [&](jobs::Task& task, Job& inner) {
      copy(inner, sums.node(task.index()),
           ProductTree(inner, subtrees().of(leaves_, task)).cofactor_sum(subtrees().of(weights, task)));
    });
  }
  for (std::size_t level = 0; level + 1 < levels_.size(); ++level) {
    const Level& nodes = levels_[level];
    const Level above(job_, "sums", leaves_, height_of(level + 1), kGuardLimbs);
    for (const SiblingBatch& group : nodes.sibling_batches()) {
      if (group.only_child) {
        copy(job_, above.parents(group), sums.left(group));
      } else {
        multiply(job_,
                 {.inputs = {sums.left(group), sums.right(group), nodes.left(group), nodes.right(group)},
                  .sums = {{above.parents(group), {{0, 3}, {1, 2}}}}});
      }
    }
    sums = above;
  }
  return sums.node(0);
}

Integer ProductTree::cofactor_sum() {
  if (sum_of_ones_.piece) return std::exchange(sum_of_ones_, {});
  return cofactor_sum(small_integer(job_, 1).repeated(leaves_.count));
}

Integer ProductTree::reduced_cofactor_sum() {
  const Integer total = cofactor_sum();
  // It is below the root unless the leaves are tiny. So it is in a rehearsal.
  return job_.passes(compare(job_, total, root()) < 0) ? total.window(0, modulus().value().width)
                                                       : modulus().reduce(total);
}

}  // namespace pqrsa::bigint
