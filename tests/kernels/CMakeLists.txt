# The tests in this folder hold for every back end. They are compiled once and linked for each.
file(GLOB shared_sources CONFIGURE_DEPENDS *.cpp)
add_library(pqrsa_kernel_tests OBJECT ${shared_sources})
pqrsa_expose(pqrsa_kernel_tests PUBLIC)
target_link_libraries(pqrsa_kernel_tests PUBLIC pqrsa_test_support PkgConfig::sodium)

file(GLOB cpu_sources CONFIGURE_DEPENDS cpu/*.cpp ntt/*.cpp rns/*.cpp)
add_executable(kernel-tests-cpu ${cpu_sources})
target_link_libraries(kernel-tests-cpu PRIVATE pqrsa_kernel_tests pqrsa_on_cpu PkgConfig::hwy)
target_compile_definitions(kernel-tests-cpu PRIVATE $<TARGET_PROPERTY:pqrsa_cpu,COMPILE_DEFINITIONS>)
add_test(NAME kernels-cpu COMMAND kernel-tests-cpu)
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  add_test(NAME kernels-neon COMMAND ${PROJECT_SOURCE_DIR}/scripts/test-neon)
  set_tests_properties(kernels-neon PROPERTIES LABELS full SKIP_RETURN_CODE 77 ENVIRONMENT PQRSA_BUILD=${PROJECT_BINARY_DIR})
endif()
add_subdirectory(constant_time)

# Those in cuda/ hold for the CUDA back end, emulated, interpreted or on a card.
file(GLOB cuda_sources CONFIGURE_DEPENDS cuda/*_test.cpp)
add_library(pqrsa_cuda_tests OBJECT cuda/on_cuda.cpp ${cuda_sources})
target_link_libraries(pqrsa_cuda_tests PUBLIC pqrsa_kernel_tests)

set(cuda_tests pqrsa_kernel_tests pqrsa_cuda_tests)

add_executable(kernel-tests-emulated)
target_link_libraries(kernel-tests-emulated PRIVATE ${cuda_tests} pqrsa_emulator_tests pqrsa_cuda_emulated)
add_test(NAME kernels-emulated COMMAND kernel-tests-emulated)

if(PQRSA_HAVE_CUDA)
  add_library(pqrsa_gpu_probes OBJECT cuda/probes.cu)
  pqrsa_expose(pqrsa_gpu_probes PRIVATE)
  target_link_libraries(pqrsa_gpu_probes PRIVATE pqrsa_cuda)
  set_target_properties(pqrsa_gpu_probes PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

  add_executable(kernel-tests-gpu cuda/require_card.cpp)
  target_link_libraries(kernel-tests-gpu PRIVATE ${cuda_tests} pqrsa_gpu_probes pqrsa_cuda)
  add_test(NAME kernels-gpu COMMAND kernel-tests-gpu)
  set_tests_properties(kernels-gpu PROPERTIES SKIP_RETURN_CODE 77)

  add_executable(kernel-tests-ptx cuda/search_budget.cpp)
  target_link_libraries(kernel-tests-ptx PRIVATE ${cuda_tests} pqrsa_gpu_probes)
  pqrsa_interpret(kernel-tests-ptx)
  add_test(NAME kernels-ptx COMMAND kernel-tests-ptx)
endif()
