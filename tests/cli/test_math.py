"""The `math` commands against Python's integers."""

import math
import select
import shutil
import subprocess

from harness import BIN, FAILED, VECTORS, CommandTest, lines, needs_vectors, raw, records, stream_primes


class LongIntegers(CommandTest):
    def test_mul(self):
        long = self.random.getrandbits(8 * 300001)
        for a, b in [
            (0, 5),
            (5, 0),
            (1, 1),
            (255, 257),
            (2**64, 2**64 - 1),
            (long, 3),
            (long, 2 ** (8 * 200000) - 1),
        ]:
            self.write("a", raw(a))
            self.write("b", raw(b) + bytes(19))
            self.assertEqual(self.pqrsa("math mul a b"), raw(a * b))
            self.assertEqual(self.pqrsa("math mul - b --memory 1MiB", stdin=raw(a)), raw(a * b))
        self.assertEqual(self.pqrsa("math mul a a --memory 1MiB"), raw(long * long))

    def test_product_and_remainders(self):
        for bits, count in [(1, 3), (8, 100), (20, 70001), (64, 1), (521, 37), (4096, 100)]:
            size = (bits + 7) // 8
            values = [self.random.getrandbits(self.random.randint(1, bits)) | 1 for _ in range(count)]
            self.write("r", records(values, size))
            if count < 1000:
                self.assertEqual(self.pqrsa(f"math product --bits {bits} r"), raw(math.prod(values)))
            for x in (0, 1, self.random.getrandbits(min(3 * bits * count, 10**9 // (20 * count)))):
                self.write("x", raw(x))
                expected = records([x % value for value in values], size)
                self.assertEqual(self.pqrsa(f"math remainders --bits {bits} x r --memory 2MiB"), expected)

    def test_empty_zero_and_ragged_files(self):
        self.write("empty", b"")
        self.write("zero", records([5, 0, 7], 8))
        self.assertEqual(self.pqrsa("math product --bits 64 empty"), b"\1")
        self.assertEqual(self.pqrsa("math product --bits 64 zero"), b"")
        self.assertEqual(self.pqrsa("math remainders --raw --bits 64 seed empty"), b"")
        self.refuses(2, "record 2 of zero.*is zero", "math remainders --raw --bits 64 seed zero -o out")
        self.refuses(
            2, "24 bytes.*not a whole number of 16-byte records", "math product --bits 128 zero -o out"
        )
        self.refuses(2, "--bits takes a whole number from 1", "math product --bits 0 zero -o out")


class Powmod(CommandTest):
    def test_mixed_lines_keep_their_order_under_each_method(self):
        bits = self.random.getrandbits
        shared = bits(300) | 1
        cases = [
            (0, 0, 1),
            (0, 0, 2),
            (0, 0, 7),
            (5, 0, 1),
            (0, 5, 9),
            (7, 3, 2**200),
            (2**500, 3, 15),
            (3, 2**65 - 1, 2**64 - 1),
        ]
        cases += [
            (bits(size + 9), bits(self.random.randint(0, 200)), bits(size) + 1) for size in range(1, 1400, 7)
        ]
        cases += [(bits(300), bits(300), shared) for _ in range(70)]
        cases += [
            (bits(size), bits(exponent), bits(size) | 2 ** (size - 1))
            for size, exponent in [(4096, 4096), (16384, 70), (90, 16384)]
        ]
        self.random.shuffle(cases)
        text = lines(f"{b} {e} {m}" for b, e, m in cases)
        expected = [pow(*case) for case in cases]
        for options in ("", "--method montgomery --memory 1MiB", "--method rns"):
            self.assertEqual(self.pqrsa(f"math powmod {options}", stdin=text), lines(expected))
        self.assertEqual(self.pqrsa("math powmod --format hex", stdin=text), lines(map(hex, expected)))

    def test_moduli_too_long_for_the_kernels(self):
        bits = self.random.getrandbits
        cases = [
            (bits(size + 70), bits(40), bits(size) | 1 << size - 1) for size in (16385, 16448, 20011, 33000)
        ]
        ones = 2**20480 - 1
        cases += [
            (ones - 1, 2**65 - 1, ones),
            (0, 0, ones),
            (ones, 1, ones),
            (3, 77, ones << 9),
            (bits(99), bits(70000), 1009),
        ]
        text = lines(" ".join(map(hex, case)) for case in cases)
        self.assertEqual(
            self.pqrsa("math powmod --format hex", stdin=text), lines(hex(pow(*case)) for case in cases)
        )

    def test_text_as_people_write_it(self):
        for text in [
            "2 10 1000\n171 2 7",
            "\ufeff# title\r\n\r\n2,10,1000\r\n0XaB, 2, 7, # note\r\n,,\r\n",
            '2\t010\t0x3E8\r"171";"+2";"7"\r',
        ]:
            self.assertEqual(self.pqrsa("math powmod", stdin=text.encode()), b"24\n2\n")
        self.assertEqual(self.pqrsa("math powmod"), b"")

    def test_a_bad_line_is_named_after_the_good_ones_are_answered(self):
        for line, message in [
            ("2 3", "2 fields where it needs 3"),
            ("2 3 4 5", "4 fields"),
            ("base,exponent,modulus", "the base has a 'b'"),
            ("2 -3 5", "exponent is negative"),
            ("2 3 0", "modulus is zero"),
            ("2 3 0x", "no digits"),
            ("2 1.5e3 7", "exponent has a power of ten"),
            ("1,000 7", "thousands"),
            ("2,,3,5", "empty field"),
            ("#DIV/0!,3,5", "spreadsheet's error"),
            (' "#N/A"', "spreadsheet's error"),
            ('2,"",3,5', "empty field"),
            (f"2 3 {2**2**20:#x}", "1048577 bits.*1048576"),
            ("9" * 2**21, "longer than the limit"),
        ]:
            result = self.refuses(
                2, f"line 3: .*{message}", "math powmod", stdin=f"2 3 5\r\n\r\n{line}\r\n2 2 5".encode()
            )
            self.assertEqual(result.stdout, b"3\n" + FAILED)
        self.write("late", b"2 3 5\n" * 9 + b"2 3 00\n")
        self.refuses(2, "late, line 10: the modulus is zero", "math powmod late -o out")
        self.refuses(2, "line 1: .*UTF-16", "math powmod -o out", stdin="2 3 5\n".encode("utf-16"))

    def test_a_line_is_answered_while_the_pipe_stays_open(self):
        with subprocess.Popen(
            self.command("math powmod -q"), stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        ) as process:
            process.stdin.write(b"2 5 100\n")
            self.assertTrue(select.select([process.stdout], [], [], 120)[0])
            self.assertEqual(process.stdout.readline(), b"32\n")

    def test_timings_serve_only_the_same_threads_and_build(self):
        def remembered(options):
            self.pqrsa(
                f"math powmod {options}", stdin=b"3 5 7\n" * 3, XDG_CACHE_HOME=str(self.folder / "cache")
            )
            return len(self.read("cache/pqrsa/timings").splitlines()) - 1

        each = remembered("--threads 1")
        self.assertEqual((remembered("--threads 1"), remembered("--threads 2")), (each, 2 * each))
        self.program = shutil.copy(BIN / "pqrsa", self.folder / "rebuilt")
        self.assertEqual(remembered("--threads 1"), 3 * each)

    def test_auto_remembers_its_timings_and_survives_a_bad_cache(self):
        cache = self.folder / "cache/pqrsa/timings"

        def run(home=self.folder / "cache"):
            self.assertEqual(
                self.pqrsa("math powmod", stdin=b"2 5 101\n" * 3, XDG_CACHE_HOME=str(home)), b"32\n" * 3
            )

        run()
        self.assertRegex(cache.read_text(), "montgomery at 128 bits(.|\n)*rns at 128 bits")
        saved = cache.stat().st_mtime_ns
        run()
        self.assertEqual(cache.stat().st_mtime_ns, saved)
        cache.write_text("pqrsa timings 1\nnonsense")
        run()
        run(self.folder / "seed")


class IsPrime(CommandTest):
    def test_small_and_large_numbers(self):
        small = range(2000)
        expected = [n > 1 and all(n % d for d in range(2, n)) for n in small]
        p, q = stream_primes(300, 2)
        large = {
            p: True,
            q: True,
            p * q: False,
            p * p: False,
            2**1279 - 1: True,
            2**1277 - 1: False,
            2**512 + 1: False,
            2**16383: False,
        }
        verdicts = ["prime" if prime else "composite" for prime in [*expected, *large.values()]]
        self.assertEqual(self.pqrsa("math isprime", stdin=lines([*small, *large])), lines(verdicts))
        self.refuses(2, "line 1: a comma in it may mark thousands", "math isprime", stdin=b"1,009\n")

    def test_numbers_too_long_for_the_kernels(self):
        # The second is a strong pseudoprime to the base 2, as every composite Mersenne number is.
        text = lines(map(hex, [2**19937 - 1, 2**16411 - 1, 2**2**20 - 1]))
        self.assertEqual(self.pqrsa("math isprime", stdin=text), b"prime\ncomposite\ncomposite\n")

    @needs_vectors
    def test_published_pseudoprimes_are_composite(self):
        rows = (VECTORS / "pseudoprimes.txt").read_text().splitlines()
        numbers = [row.split()[0] for row in rows if not row.startswith("#")]
        self.assertGreater(len(numbers), 40)
        self.assertEqual(self.pqrsa("math isprime", stdin=lines(numbers)), b"composite\n" * len(numbers))
