# The host's time goes into kernels and libraries; -O3 here would only lengthen the build.
set(PQRSA_HOST_OPTIMIZATION -O2 CACHE STRING "How a release build optimises the code outside the kernels")
add_compile_options($<$<CONFIG:Release>:${PQRSA_HOST_OPTIMIZATION}>)

# Each layer may use only those above it.
add_subdirectory(storage)
add_subdirectory(jobs)
add_subdirectory(bigint)
add_subdirectory(modular)
add_subdirectory(primes)
add_subdirectory(records)
add_subdirectory(keys)
add_subdirectory(schemes)
add_subdirectory(audit)
add_subdirectory(bench)
add_subdirectory(plan)
add_subdirectory(api)
add_subdirectory(cli)
add_subdirectory(manual)
if(PQRSA_PYTHON)
  add_subdirectory(python)
endif()

pqrsa_precompile(pqrsa_bigint pqrsa_primes pqrsa_records pqrsa_keys pqrsa_schemes pqrsa_audit pqrsa_api)
