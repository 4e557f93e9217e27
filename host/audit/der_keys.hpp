// The moduli in DER and in PEM's blocks, through libcrypto.
#pragma once

#include "host/audit/key_sink.hpp"
#include "host/storage/bytes.hpp"

namespace pqrsa::audit {

/// Reads certificates, requests, public keys, PKCS #7 bundles and unencrypted private keys, one after
/// another. Returns false, having passed on nothing, if the bytes start with none of those.
bool read_der(storage::ConstBytes bytes, const Place& place, KeySink& sink);

/// Reads the PEM blocks of a text, which all count as being at that place.
void read_pem(std::string_view text, const Place& place, KeySink& sink);

}  // namespace pqrsa::audit
