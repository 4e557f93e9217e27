add_library(pqrsa_cpu STATIC backend.cpp memory.cpp simd.cpp threads.cpp)
target_link_libraries(pqrsa_cpu PUBLIC pqrsa_kernels PRIVATE PkgConfig::hwy PkgConfig::sodium TBB::tbb)
# Highway compiles every SIMD kernel once per instruction set. Those between SSE2 and AVX2 have no fused
# multiply-add, and SVE's vectors cannot be members of arrays, so those machines use the portable or NEON code.
target_compile_definitions(pqrsa_cpu PRIVATE
  "HWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_NEON|HWY_EMU128|HWY_SCALAR))")
# Highway's NEON functions ask for the cryptography extension, and GCC cannot inline them into an implicit constructor
# that was compiled without it. The compiler never uses those instructions by itself.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64 AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  target_compile_options(pqrsa_cpu PUBLIC $<$<COMPILE_LANGUAGE:CXX>:-march=armv8-a+crypto>)
endif()

add_subdirectory(gf2)
add_subdirectory(montgomery)
add_subdirectory(multiply)
add_subdirectory(rns)
add_subdirectory(search)
