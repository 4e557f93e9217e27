// Arrays on their way out of the process, and into it. docs/python.md gives the format.
#include <numeric>

#include "host/api/paillier/array.hpp"
#include "host/bigint/residues.hpp"
#include "host/records/reader.hpp"

namespace pqrsa::paillier {
namespace {

using State = Array::State;

constexpr std::string_view kMagic = "pqrsaARR";
constexpr std::uint64_t kVersion = 1;
constexpr std::uint64_t kMaxFieldBytes = 2 << 20;
constexpr std::uint64_t kMaxAxes = 64;

State for_export(Engine& engine, const Array& array, const Call& call) {
  return *(array.state->needs_mask ? rerandomise(engine, array, call) : array).state;
}

void require_unpacked(const Array& array) {
  if (array.packing())
    fail(Cause::bad_input, "other programs cannot read a packed array; save it as an array");
}

/// Calls write(the call, a sink) for a new file.
void write_file(Engine& engine, const Output& output, const Call& call, Content content,
                const std::function<void(ArrayCall&, const bigint::ByteSink&)>& write) {
  in_memory(engine, call, [&](ArrayCall& work) {
    Context context(work.session(), work.session().path(output));
    storage::OutputFile file = context.open_output(Access::shared, content);
    write(work, file.sink());
    context.finish(file);
    return true;
  });
}

/// One test of a product serves for all its factors.
void require_units(ArrayCall& work, const State& array) {
  modular::Places all(array.values.count);
  std::iota(all.begin(), all.end(), 0);
  const modular::VectorRing& ring = work.ring(array.key);
  scheme::require_unit(array.pub(),
                       ring.download(ring.group_products(array.values, all, {all.size()}), 0, 1)[0]);
}

/// They take the lowest of their exponents, and the highest of their bounds.
Array gathered(ArrayCall& work, const PublicKey& key, const scheme::Ciphertexts& ciphertexts) {
  State array{.key = key, .shape = {ciphertexts.size()}, .encoding = {.bound = 0}, .device = work.device()};
  const modular::VectorRing& ring = work.ring(key);
  array.values = ring.upload(ciphertexts.size(), [&](std::uint64_t i) { return ciphertexts[i].value; });
  require_units(work, array);
  if (ciphertexts.empty()) return held(std::move(array));
  const auto exponent_of = [](const scheme::Ciphertext& each) { return each.encoding.exponent; };
  array.encoding.exponent = exponent_of(*std::ranges::min_element(ciphertexts, {}, exponent_of));
  scheme::Numbers multipliers;
  for (const scheme::Ciphertext& each : ciphertexts) {
    const auto [multiplier, result] =
        scheme::lowering_of(array.pub(), each.encoding, array.encoding.exponent);
    multipliers.push_back(multiplier);
    if (!result.bound) array.encoding.bound.reset();
    if (array.encoding.bound) array.encoding.bound = std::max(*array.encoding.bound, *result.bound);
  }
  if (std::ranges::max(multipliers) != 1) array.values = ring.power(array.values, multipliers);
  return held(std::move(array));
}

class ArrayReader {
 public:
  explicit ArrayReader(const storage::File& file) : file_(file) {}

  void require(bool sound) const {
    if (!sound) fail(Cause::rejected, "the array in {} is damaged or cut short", file_.name());
  }
  Bytes take(std::uint64_t length) {
    Bytes bytes(length);
    require(file_.read(bytes) == length);
    checksum_.update(bytes);
    return bytes;
  }
  std::uint64_t number() { return from_little_endian(take(kLimbBytes)).get_ui(); }
  Bytes field() {
    const std::uint64_t length = number();
    require(length <= kMaxFieldBytes);
    return take(length);
  }
  /// Each part of the file ends in the checksum of all before it.
  void check() {
    const std::uint64_t checksum = checksum_.value();
    require(number() == checksum);
  }

 private:
  const storage::File& file_;
  storage::Checksum checksum_;
};

State read_header(ArrayReader& reader, const storage::File& file) {
  if (const std::uint64_t version = reader.number(); version != kVersion)
    fail(Cause::bad_input, "the array in {} has version {}, and this release reads only {}", file.name(),
         version, kVersion);
  const Bytes key = reader.field();
  const Bytes bound = reader.field();
  State array{};
  array.encoding.exponent = static_cast<std::int64_t>(reader.number());
  const Packing packing{reader.number(), reader.number()};
  const std::uint64_t axes = reader.number();
  reader.require(axes <= kMaxAxes);
  while (array.shape.size() < axes) array.shape.push_back(reader.number());
  reader.check();

  array.key = held(scheme::public_part(scheme::parse_key(std::string(key.begin(), key.end()))));
  if (packing.slot_bits != 0) array.packing = packing;
  if (!bound.empty()) array.encoding.bound = from_little_endian(bound) - 1;
  const std::int64_t exponent = array.encoding.exponent;
  reader.require(-scheme::kMaxExponent <= exponent && exponent <= scheme::kMaxExponent &&
                 array.pub().fixed_base == 0 && packing.slot_bits <= kernels::kMaxModulusBits &&
                 (array.encoding.bound || !array.packing));
  const mpz_class size = array.encoding.bound.value_or(0);
  reader.require(size >= 0 && size <= array.range().max_mantissa);
  return array;
}

}  // namespace

void save_array(Engine& engine, const Array& encrypted, const Output& output, const Call& call) {
  const Array fresh = held(for_export(engine, encrypted, call));
  write_file(engine, output, call, Content::binary, [&](ArrayCall& work, const bigint::ByteSink& sink) {
    const State& array = work.open(fresh);
    storage::Checksum checksum;
    const auto write = [&](storage::ConstBytes bytes) {
      checksum.update(bytes);
      sink(bytes);
    };
    const auto number = [&](std::uint64_t value) { write(storage::object_bytes(value)); };
    const auto field = [&](storage::ConstBytes bytes) {
      number(bytes.size());
      write(bytes);
    };
    // Whoever passes the array on could put in a weak base, and the key's id would not show it.
    scheme::PublicKey key = array.pub();
    key.fixed_base = 0;
    write(storage::bytes_of(kMagic));
    number(kVersion);
    field(storage::bytes_of(scheme::key_text(key)));
    field(little_endian(array.encoding.bound.value_or(-1) + 1));
    number(array.encoding.exponent);
    number(array.packing ? array.packing->row_numbers : 0);
    number(array.packing ? array.packing->slot_bits : 0);
    number(array.shape.size());
    std::ranges::for_each(array.shape, number);
    number(checksum.value());
    const std::uint64_t width = bigint::byte_length(key.modulus);
    work.for_each_block(array, [&](const scheme::Ciphertexts& block) {
      Bytes bytes(block.size() * width);
      for (std::size_t i = 0; i < block.size(); ++i)
        mpz_export(&bytes[i * width], nullptr, -1, 1, 0, 0, block[i].value.get_mpz_t());
      write(bytes);
    });
    number(checksum.value());
  });
}

Array load_array(Engine& engine, const Input& input, const Call& call) {
  return in_memory(engine, call, [&](ArrayCall& work) {
    const storage::File file = work.session().open(work.session().path(input));
    ArrayReader reader(file);
    if (file.size().value_or(kMagic.size()) < kMagic.size() ||
        !std::ranges::equal(reader.take(kMagic.size()), storage::bytes_of(kMagic)))
      fail(Cause::bad_input, "{} is not a saved array", file.name());
    State array = read_header(reader, file);
    const std::uint64_t width = bigint::byte_length(array.pub().modulus);
    const std::uint64_t size = array.checked_size();
    reader.require(!file.size() || *file.size() - file.position() == size * width + kLimbBytes);
    array.device = work.device();
    array.values = work.ring(array.key).upload(size, [&](std::uint64_t /*next*/) {
      mpz_class value = from_little_endian(reader.take(width));
      reader.require(value < array.pub().modulus);
      return value;
    });
    reader.check();
    require_units(work, array);
    return held(std::move(array));
  });
}

void write_ciphertexts(Engine& engine, const Array& encrypted, const Output& output, const Call& call) {
  require_unpacked(encrypted);
  const Array fresh = held(for_export(engine, encrypted, call));
  write_file(engine, output, call, Content::text, [&](ArrayCall& work, const bigint::ByteSink& sink) {
    const State& array = work.open(fresh);
    work.for_each_block(array, [&](const scheme::Ciphertexts& block) {
      std::string text;
      for (const scheme::Ciphertext& each : block)
        text += scheme::ciphertext_text(array.pub(), {each.value, array.encoding});
      sink(storage::bytes_of(text));
    });
  });
}

Array read_ciphertexts(Engine& engine, const PublicKey& key, const Input& input, const Call& call) {
  return in_memory(engine, call, [&](ArrayCall& work) {
    const storage::File file = work.session().open(work.session().path(input));
    const scheme::PublicKey& pub = key.state->key;
    scheme::Ciphertexts ciphertexts;
    LineReader lines(file.name(), [&](storage::Bytes out) { return file.read_some(out); }, kMaxFieldBytes);
    const std::unique_ptr<Reader> reader = open_reader(lines, ciphertext_source(pub).format);
    while (const std::optional<Entry> entry = reader->next())
      ciphertexts.push_back(ciphertext_in(*entry, pub, false));
    return gathered(work, key, ciphertexts);
  });
}

std::vector<BareCiphertext> export_array(Engine& engine, const Array& encrypted, const Call& call) {
  require_unpacked(encrypted);
  const Array fresh = held(for_export(engine, encrypted, call));
  return in_memory(engine, call, [&](ArrayCall& work) {
    std::vector<BareCiphertext> all;
    if (!fresh.state->pub().is_standard())
      fail(Cause::bad_input, "other programs know no key with a subgroup or a degree above 1");
    work.for_each_block(work.open(fresh), [&](const scheme::Ciphertexts& block) {
      for (const scheme::Ciphertext& each : block)
        all.push_back({little_endian(each.value), fresh.exponent()});
    });
    return all;
  });
}

Array import_array(Engine& engine, const PublicKey& key, std::span<const BareCiphertext> bare,
                   const Call& call) {
  return in_memory(engine, call, [&](ArrayCall& work) {
    scheme::Ciphertexts ciphertexts;
    for (const auto& [value, exponent] : bare) {
      if (exponent < -scheme::kMaxExponent || exponent > scheme::kMaxExponent)
        fail(Cause::bad_input, "the exponent at index {} is beyond {}", ciphertexts.size(),
             scheme::kMaxExponent);
      ciphertexts.push_back({from_little_endian(value), {exponent}});
      scheme::require_in_range(key.state->key, ciphertexts.back().value);
    }
    // python-paillier puts off the masking of its own results.
    State array = *gathered(work, key, ciphertexts).state;
    array.needs_mask = true;
    return held(std::move(array));
  });
}

}  // namespace pqrsa::paillier
