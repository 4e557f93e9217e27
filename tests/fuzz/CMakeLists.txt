# The fuzzer, which only scripts/fuzz builds. Clang instruments the parsers' sources, and their objects take the
# place of those in the ordinary libraries, which supply all the rest.
find_program(PQRSA_FUZZ_COMPILER NAMES clang++-19 clang++)
if(NOT PQRSA_FUZZ_COMPILER)
  return()
endif()
# A launcher that drops the build's own compiler from the command.
set(use_clang ${CMAKE_CURRENT_SOURCE_DIR}/instead ${PQRSA_FUZZ_COMPILER})

set(parsers
  audit/der_keys.cpp audit/json_keys.cpp audit/key_files.cpp audit/ssh_keys.cpp audit/text_keys.cpp
  jobs/checkpoints.cpp jobs/job_record.cpp jobs/journal.cpp jobs/workspace.cpp
  keys/key_file.cpp keys/private_key.cpp keys/protection.cpp keys/public_key.cpp
  primes/joined/prepared_search.cpp primes/joined/result_file.cpp primes/seed.cpp
  records/cells.cpp records/column_reader.cpp records/line_reader.cpp records/number_reader.cpp records/numerals.cpp
  records/object_reader.cpp records/reader.cpp
  schemes/dsa/key.cpp schemes/dsa/signature.cpp
  schemes/paillier/encoding.cpp schemes/paillier/json.cpp schemes/paillier/numbers.cpp
  schemes/identify_records.cpp schemes/openssh.cpp schemes/pbes2.cpp schemes/pem.cpp schemes/pem_text.cpp
  schemes/pkcs12.cpp schemes/protected_text.cpp
  schemes/pqrsa/blind.cpp schemes/pqrsa/chunks.cpp schemes/pqrsa/envelope.cpp schemes/pqrsa/signature.cpp
  schemes/pqrsa/tree_cache.cpp
  schemes/rsa/key_file.cpp schemes/rsa/padding/blind.cpp
  storage/record_file.cpp storage/sizes.cpp)
list(TRANSFORM parsers PREPEND ${PROJECT_SOURCE_DIR}/host/)
add_library(pqrsa_fuzzed OBJECT EXCLUDE_FROM_ALL ${parsers})
target_link_libraries(pqrsa_fuzzed PUBLIC pqrsa_audit pqrsa_records pqrsa_schemes PRIVATE pqrsa_cluster OpenSSL::Crypto nlohmann_json::nlohmann_json)
# Unoptimised code clears the parsers' buffers a byte at a time, which would take most of a run.
target_compile_options(pqrsa_fuzzed PRIVATE
  -O1 -g1 -w -UNDEBUG -D_GLIBCXX_ASSERTIONS -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
target_precompile_headers(pqrsa_fuzzed PRIVATE <gmpxx.h> <host/jobs/job.hpp> <host/storage/error.hpp>)
set_target_properties(pqrsa_fuzzed PROPERTIES CXX_COMPILER_LAUNCHER "${use_clang}" EXPORT_COMPILE_COMMANDS OFF)

pqrsa_sources(targets)
add_executable(pqrsa-fuzzer EXCLUDE_FROM_ALL ${targets})
pqrsa_expose(pqrsa-fuzzer PRIVATE)
target_precompile_headers(pqrsa-fuzzer PRIVATE <tests/fuzz/support.hpp>)
target_link_libraries(pqrsa-fuzzer PRIVATE pqrsa_fuzzed)
target_compile_options(pqrsa-fuzzer PRIVATE -O0)
target_compile_definitions(pqrsa-fuzzer PRIVATE PQRSA_SAMPLES="${PROJECT_SOURCE_DIR}/tests/cli/samples")
target_link_options(pqrsa-fuzzer PRIVATE -fsanitize=fuzzer,address,undefined)
set_target_properties(pqrsa-fuzzer PROPERTIES CXX_LINKER_LAUNCHER "${use_clang}")
