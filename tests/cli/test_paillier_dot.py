"""`paillier dot`, and keys with a fixed base."""

import math

from harness import lines
from paillier_reference import Key, json_lines, number, objects
from test_paillier import DECRYPT, ENCRYPT, ONE_STEP, PaillierTest

DOT = "paillier dot --key standard.pub --weights weights"


class Dot(PaillierTest):
    def terms(self, count):
        values, weights = ([self.random.randint(-(2**40), 2**40) for _ in range(count)] for _ in range(2))
        self.write("values", self.pqrsa(f"{ENCRYPT} --exponent 0", stdin=lines(values)))
        self.write("weights", lines(weights))
        return sum(value * weight for value, weight in zip(values, weights))

    def test_integers_on_both_back_ends(self):
        for count, backend in ((1, "cpu"), (700, "cpu"), (9, "cuda-emulated")):
            expected = self.terms(count)
            self.program = "pqrsa" if backend == "cpu" else "pqrsa-emulated"
            (total,) = objects(self.pqrsa(f"{DOT} values --exponent 0 --backend {backend}"))
            self.assertEqual(self.key.mantissa(total), expected)

    def test_fractions_and_ciphertexts_of_several_exponents(self):
        self.write("weights", b"0.5\r\n-2\r\n0\r\n")
        total = self.pqrsa(f"{DOT} --exponent -1", stdin=self.encrypted(3, (24, -1), (5, 1)))
        self.assertEqual(self.pqrsa(DECRYPT, stdin=total), b"-1.5\n")

    def test_it_is_masked_unless_it_is_deterministic(self):
        self.terms(3)
        for option, forms in (("", 2), ("--deterministic", 1)):
            self.assertEqual(
                len({self.pqrsa(f"{DOT} values --exponent 0 {option}") for _ in range(2)}), forms
            )

    def test_it_resumes(self):
        expected = self.terms(5000)
        command = f"{DOT} values --exponent 0 -o total"
        self.assertEqual(self.attempt(f"{command} {ONE_STEP}").returncode, 75)
        self.pqrsa(command)
        self.assertEqual(self.key.mantissa(objects(self.read("total"))[0]), expected)

    def test_refusals(self):
        self.terms(3)
        self.write("weights", b"1\n2\n")
        self.refuses(2, "weights", f"{DOT} values --exponent 0")
        self.write("weights", lines([2**480, 1, 1]))
        self.refuses(2, "wrap", f"{DOT} values --exponent 0")


class FixedBase(PaillierTest):
    def test_a_seed_fixes_the_key_and_its_form(self):
        self.pqrsa("paillier keygen --bits 512 --fixed-base --seed-file seed -o k")
        self.assertEqual(self.read("k.key"), self.read("fixed-base.key"))
        key = Key(self.read("k.key"))
        p, q, base = number(key.secret["p"]), number(key.secret["q"]), number(key.public["pqrsa_base"])
        self.assertEqual((p % 4, q % 4, math.gcd(p - 1, q - 1)), (3, 3, 2))
        self.assertEqual([pow(-base, prime // 2, prime) for prime in (p, q)], [1, 1])

    def test_its_ciphertexts_are_standard(self):
        key = Key(self.read("fixed-base.key"))
        ours = objects(self.pqrsa("paillier encrypt --key fixed-base.key --exponent 0", stdin=b"7\n7\n-1\n"))
        self.assertEqual(([key.mantissa(each) for each in ours], ours[0] == ours[1]), ([7, 7, -1], False))
        theirs = json_lines([key.encrypt(self.random, 5)])
        self.assertEqual(self.pqrsa("paillier decrypt --key fixed-base.key", stdin=theirs), b"5\n")

    def test_it_goes_with_no_other_variant(self):
        for option in ("--subgroup", "--degree 2"):
            self.refuses(2, "fixed-base", f"paillier keygen --fixed-base {option} -o k")
