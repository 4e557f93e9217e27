// The baseline of host/bench as a program, for scripts/benchmark. Each command prints one JSON object. Its
// times are CPU seconds, and leave out reading and writing files.
#include <fmt/format.h>

#include <charconv>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "host/bench/baseline.hpp"

namespace {

namespace baseline = pqrsa::bench::baseline;
using baseline::Numbers;

constexpr const char* kUsage = R"(usage: gmp-baseline COMMAND
  primes BITS              the time to find a prime
  mul A B OUT              the product of two raw little-endian integers
  product BITS FILE OUT    the product of the records of a file
  rsa BITS PRIMES          encryption and decryption, with a key of these records
  gcd BITS MODULI          batch GCD of these records, by the method of fastgcd
  powmod FILE [OUT]        mpz_powm on each line of "base exponent modulus"
  residue FILE MODULUS     a raw integer of any length, modulo a number below 2^64
)";

constexpr std::size_t kLimbBytes = sizeof(mp_limb_t);
// Below this, the sieve would remove the primes themselves.
constexpr std::uint64_t kLeastBits = 32;

std::uint64_t parse_number(const std::string& text, std::uint64_t least) {
  std::uint64_t value = 0;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (problem != std::errc() || end != text.data() + text.size() || value < least)
    throw std::runtime_error(fmt::format("'{}' is not a whole number from {} to 2^64 - 1", text, least));
  return value;
}

std::ifstream open_input(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path);
  file.exceptions(std::ios::badbit);
  return file;
}

void write_file(const std::string& path, std::string_view bytes) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << bytes << std::flush)) throw std::runtime_error("cannot write " + path);
}

/// The next `bytes` bytes, or as many as are left.
mpz_class read_integer(std::istream& file, std::size_t bytes) {
  mpz_class value;
  const auto room = static_cast<mp_size_t>(bytes / kLimbBytes + 1);
  mp_limb_t* limbs = mpz_limbs_write(value.get_mpz_t(), room);
  mpn_zero(limbs, room);
  file.read(reinterpret_cast<char*>(limbs), static_cast<std::streamsize>(bytes));
  mpz_limbs_finish(value.get_mpz_t(), room);
  return value;
}

mpz_class read_integer(const std::string& path) {
  std::ifstream file = open_input(path);
  return read_integer(file, std::filesystem::file_size(path));
}

Numbers read_records(const std::string& bits, const std::string& path) {
  std::ifstream file = open_input(path);
  const std::size_t record_bytes = (parse_number(bits, 1) - 1) / 8 + 1;
  const std::size_t bytes = std::filesystem::file_size(path);
  if (bytes == 0 || bytes % record_bytes != 0)
    throw std::runtime_error(fmt::format("{} is not one or more records of {} bytes", path, record_bytes));
  Numbers records(bytes / record_bytes);
  for (mpz_class& record : records) record = read_integer(file, record_bytes);
  return records;
}

void primes(const std::string& bits) {
  const baseline::SearchTimes times = baseline::time_search(parse_number(bits, kLeastBits));
  fmt::print("{{\"seconds_per_prime\": {:.6g}, \"seconds_per_fermat_test\": {:.6g}}}\n",
             times.seconds_per_prime, times.seconds_per_fermat_test);
}

void print_seconds(double seconds) { fmt::print("{{\"seconds\": {:.6g}}}\n", seconds); }

void product(const Numbers& factors, const std::string& out) {
  const auto [value, seconds] = baseline::time_product(factors);
  write_file(out, {reinterpret_cast<const char*>(mpz_limbs_read(value.get_mpz_t())),
                   value == 0 ? 0 : (mpz_sizeinbase(value.get_mpz_t(), 2) + 7) / 8});
  print_seconds(seconds);
}

void rsa(const Numbers& factors) {
  const baseline::RsaTimes times = baseline::time_rsa(factors);
  fmt::print("{{\"encrypt_seconds\": {:.6g}, \"decrypt_seconds\": {:.6g}}}\n", times.encrypt_seconds,
             times.decrypt_seconds);
}

/// Numbers are decimal, or hex after "0x". Results go to `out` in decimal, unless that is empty.
void powmod(const std::string& path, const std::string& out) {
  std::ifstream file = open_input(path);
  baseline::Powers powers;
  const auto read_into = [&](Numbers& column, int least) {
    std::string word;
    file >> word;
    const bool hex = word.starts_with("0x");
    mpz_class& number = column.emplace_back();
    if (number.set_str(word.substr(hex ? 2 : 0), hex ? 16 : 10) != 0 || number < least)
      throw std::runtime_error(
          fmt::format("{}: power {} is not \"base exponent modulus\"", path, column.size()));
  };
  while (!(file >> std::ws).eof()) {
    read_into(powers.bases, 0);
    read_into(powers.exponents, 0);
    read_into(powers.moduli, 1);
  }
  const auto [results, seconds] = baseline::time_powers(powers);
  std::string text;
  for (const mpz_class& result : results) text += result.get_str() + "\n";
  if (!out.empty()) write_file(out, text);
  print_seconds(seconds);
}

void residue(const std::string& path, mp_limb_t modulus) {
  constexpr std::size_t kBlockBytes = 1 << 16;
  const auto reduce = [&](const mpz_class& value) {
    return mpn_mod_1(mpz_limbs_read(value.get_mpz_t()), static_cast<mp_size_t>(mpz_size(value.get_mpz_t())),
                     modulus);
  };
  const mpz_class block_weight = reduce(mpz_class(1) << 8 * kBlockBytes);
  mpz_class weight = 1;
  mp_limb_t sum = 0;
  for (std::ifstream file = open_input(path); file; weight = reduce(weight * block_weight))
    sum = reduce(sum + weight * reduce(read_integer(file, kBlockBytes)));
  fmt::print("{{\"residue\": {}}}\n", sum);
}

/// Returns whether the words are a command.
bool run(const std::vector<std::string>& words) {
  const auto is = [&](std::string_view command, std::size_t arguments) {
    return words.size() == arguments + 1 && words[0] == command;
  };
  if (is("primes", 1)) {
    primes(words[1]);
  } else if (is("mul", 3)) {
    product({read_integer(words[1]), read_integer(words[2])}, words[3]);
  } else if (is("product", 3)) {
    product(read_records(words[1], words[2]), words[3]);
  } else if (is("rsa", 2)) {
    rsa(read_records(words[1], words[2]));
  } else if (is("gcd", 2)) {
    const auto [sharing, seconds] = baseline::time_batch_gcd(read_records(words[1], words[2]));
    fmt::print("{{\"seconds\": {:.6g}, \"sharing\": {}}}\n", seconds, sharing);
  } else if (is("powmod", 1) || is("powmod", 2)) {
    powmod(words[1], words.size() > 2 ? words[2] : "");
  } else if (is("residue", 2)) {
    residue(words[1], parse_number(words[2], 1));
  } else {
    return false;
  }
  return true;
}

}  // namespace

int main(int argc, char** argv) try {
  if (run({argv + 1, argv + argc})) return 0;
  std::fputs(kUsage, stderr);
  return 2;
} catch (const std::exception& error) {
  std::fprintf(stderr, "gmp-baseline: %s\n", error.what());
  return 1;
}
