"""Paillier's additively homomorphic encryption, on whole arrays.

key = PrivateKey.generate()
encrypted = key.public_key.encrypt([[1.5, -2], [3, 4]])
key.decrypt(encrypted @ [10, 1] + 0.5)    # array([13.5, 34.5])
"""

from ._array import EncryptedArray, concatenate
from ._keys import PrivateKey, PublicKey

__all__ = ["EncryptedArray", "PrivateKey", "PublicKey", "concatenate"]

# A pickle names the function that opens it, and should do so by its public place.
for _class in (EncryptedArray, PrivateKey, PublicKey):
    _class.__module__ = _class.load.__module__ = __name__
