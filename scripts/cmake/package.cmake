# The manual, and packages of all that is installed: `cpack` makes a .tar.gz, and `cpack -G DEB` a .deb.
install(DIRECTORY docs examples TYPE DOC)
install(DIRECTORY scripts/slurm DESTINATION ${CMAKE_INSTALL_DATADIR}/pqrsa USE_SOURCE_PERMISSIONS)
install(FILES README.md CHANGELOG.md TYPE DOC OPTIONAL)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME pqrsa-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_VENDOR "The pqrsa project")
set(CPACK_PACKAGE_CONTACT "The pqrsa project")
set(CPACK_STRIP_FILES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION math)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The program, its C++ library and its manual.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# What linking with the static library takes.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libfmt-dev, libgcrypt20-dev, libgmp-dev, libhwy-dev, libprimesieve-dev, \
libsodium-dev, libssl-dev, libtbb-dev, libxxhash-dev")

pqrsa_missing_code(CPACK_PQRSA_MISSING_CODE)
list(JOIN CPACK_PQRSA_MISSING_CODE ", " CPACK_PQRSA_MISSING_CODE)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/package_check.cmake)

include(CPack)
# A source package would sweep up build folders, and keys that were made in the checkout. `git archive` does not.
file(REMOVE ${PROJECT_BINARY_DIR}/CPackSourceConfig.cmake)
