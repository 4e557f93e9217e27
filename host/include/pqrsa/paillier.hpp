// Paillier's additively homomorphic encryption, on lists of numbers and of ciphertexts in JSON. See
// docs/paillier.md. A private key or a share serves wherever a public key does.
#pragma once

#include <optional>
#include <pqrsa/lists.hpp>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
namespace pqrsa::paillier {

/// A call that fails after it has written ciphertexts to a pipe ends them with this, which no reader takes.
inline constexpr std::string_view kFailureObject = "{\"pqrsa_error\": \"the command failed here\"}\n";

struct NewKey {
  std::uint64_t bits = 2048;
  std::uint64_t degree = 1;  ///< Damgard and Jurik's s.
  bool subgroup = false;
  std::optional<Secret> seed = {};
  Passphrase protection = {};
  bool fixed_base = false;  ///< Lets encryption use a short exponent, on a stronger assumption.
};
/// Writes NAME.key and NAME.pub, or with a count NAME/key-000001.key and so on.
void generate_keys(Engine& engine, const NewKey& request, const std::filesystem::path& name,
                   std::optional<std::uint64_t> count = {}, const Call& call = {});
/// Writes NAME.pub, and NAME-1.share and so on, of which any `needed` decrypt.
void deal(Engine& engine, const NewKey& request, std::uint64_t shares, std::uint64_t needed,
          const std::filesystem::path& name, const Call& call = {});
/// Writes the public part of a key. It works on the calling process alone.
void extract(Engine& engine, const Input& key, const Output& output, const Call& call = {});

/// How the numbers of an input are encoded. By default the input as a whole chooses both.
struct Precision {
  std::optional<std::int64_t> exponent = {};  ///< They are rounded to multiples of 16 to this power.
  std::string most = {};                      ///< A public limit on their size, as text.
};
void encrypt(Engine& engine, const Input& key, const Table& numbers, const Output& output,
             const Precision& precision = {}, const Call& call = {});

struct Printing {
  bool exact = false;      ///< Every digit of a fraction, and not the nearest double.
  bool unchecked = false;  ///< Even a number that looks as if it wrapped around.
};
void decrypt(Engine& engine, const Input& key, const Input& ciphertexts, const Output& output,
             const Printing& printing = {}, const Call& call = {});

void sum(Engine& engine, const Input& key, const Input& ciphertexts, const Output& output,
         const Call& call = {});
/// Adds two lists or more, row by row.
void add(Engine& engine, const Input& key, const std::vector<Input>& lists, const Output& output,
         const Call& call = {});

struct Scaling {
  std::string factor = {};            ///< One public factor for all, as text.
  std::optional<Table> weights = {};  ///< Or a secret one for each.
  Precision precision = {};
  bool deterministic = false;  ///< Leaves the products without a fresh mask.
  bool unchecked = false;      ///< Goes on where a product could wrap, and leaves the test to decryption.
};
void scale(Engine& engine, const Input& key, const Input& ciphertexts, const Scaling& scaling,
           const Output& output, const Call& call = {});
/// The sum of the results of `scale`, for a fraction of their cost. It takes only weights.
void dot(Engine& engine, const Input& key, const Input& ciphertexts, const Scaling& scaling,
         const Output& output, const Call& call = {});
/// With an exponent, lowers all of theirs to it.
void rerandomise(Engine& engine, const Input& key, const Input& ciphertexts, const Output& output,
                 std::optional<std::int64_t> exponent = {}, const Call& call = {});

/// One holder's part in decrypting each ciphertext, with its proof.
void decrypt_share(Engine& engine, const Input& share, const Input& ciphertexts, const Output& output,
                   const Call& call = {});
/// Decrypts from the parts of each holder, and warns of those that it leaves out.
void combine(Engine& engine, const Input& key, const Input& ciphertexts, const std::vector<Input>& parts,
             const Output& output, const Printing& printing = {}, const Call& call = {});

enum class Direction { forward, inverse };
/// The trapdoor permutation.
void permute(Engine& engine, const Input& key, const Table& numbers, Direction direction,
             const Output& output, Radix radix = Radix::decimal, const Call& call = {});
void sign(Engine& engine, const Input& key, const std::vector<Input>& messages, const Output& output,
          const Call& call = {});
/// Throws Cause::rejected, after the last message, if any signature is not valid.
void verify(Engine& engine, const Input& key, const std::vector<Input>& messages, const Input& signatures,
            const Call& call = {});

}  // namespace pqrsa::paillier
#pragma GCC visibility pop
