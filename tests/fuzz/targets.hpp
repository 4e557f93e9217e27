// The libFuzzer targets. A parser may accept an input or refuse it with the status that its format promises.
// Any other exception is a finding, and so is accepting what it must not.
//
// Each input is tried as it is, and again with its checksums repaired, so that mutations reach what lies
// behind them. The layouts that the repairs rely on are in docs/formats.md and docs/paddings.md.
#pragma once

#include "tests/fuzz/support.hpp"

namespace pqrsa::fuzz {

void key(const Bytes& input);
void ciphertext(const Bytes& input);
void signature(const Bytes& input);
void blind(const Bytes& input);
void cache(const Bytes& input);
void checkpoint(const Bytes& input);
void text(const Bytes& input);
void pem(const Bytes& input);
void paillier(const Bytes& input);
void dsa(const Bytes& input);
void audit(const Bytes& input);

}  // namespace pqrsa::fuzz
