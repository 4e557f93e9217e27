pqrsa_sources(sources)
list(REMOVE_ITEM sources card_driver.cpp)
pqrsa_layer(pqrsa_api ${sources})
target_link_libraries(pqrsa_api PUBLIC pqrsa_records pqrsa_schemes PRIVATE pqrsa_audit pqrsa_bench pqrsa_plan nlohmann_json::nlohmann_json)
target_compile_definitions(pqrsa_api PRIVATE PQRSA_VERSION="${PROJECT_VERSION}")

# The one object that says which GPUs there are. The tests' emulated program has another.
add_library(pqrsa_card_driver OBJECT card_driver.cpp)
target_link_libraries(pqrsa_card_driver PRIVATE pqrsa_api)
set(layers pqrsa_kernels pqrsa_cpu pqrsa_cluster pqrsa_storage pqrsa_jobs pqrsa_bigint pqrsa_modular pqrsa_primes
  pqrsa_records pqrsa_keys pqrsa_schemes pqrsa_audit pqrsa_baseline pqrsa_bench pqrsa_plan pqrsa_api)
set(needed_libraries gmpxx gmp hwy tbb crypto gcrypt sodium primesieve xxhash fmt)
if(PQRSA_HAVE_CUDA)
  target_link_libraries(pqrsa_card_driver PRIVATE pqrsa_cuda)
  target_compile_definitions(pqrsa_card_driver PRIVATE PQRSA_HAVE_CUDA)
  list(APPEND layers pqrsa_cuda)
  list(APPEND needed_libraries cudart_static)
endif()

# Both installed libraries are made of the program's own objects, so nothing is compiled twice.
add_library(pqrsa_static STATIC)
add_library(pqrsa_shared SHARED)
foreach(library pqrsa_static pqrsa_shared)
  foreach(layer ${layers} pqrsa_card_driver)
    target_sources(${library} PRIVATE "$<FILTER:$<TARGET_OBJECTS:${layer}>,EXCLUDE,[.]gch$>")
  endforeach()
  target_link_libraries(${library} PRIVATE ${layers})
  set_target_properties(${library} PROPERTIES OUTPUT_NAME pqrsa LINKER_LANGUAGE CXX)
endforeach()
# Hidden visibility does not reach the standard library's templates, or the CUDA runtime.
target_link_options(pqrsa_shared PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map -Wl,--no-undefined)
set_target_properties(pqrsa_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
if(MPI_CXX_FOUND AND PQRSA_MPI)
  set(mpi_libraries ${MPI_CXX_LIBRARIES})
endif()

# Where this build found its libraries, for an installation beside a conda or CUDA tree.
set(library_hints ${gmp_LIBRARY_DIRS} ${hwy_LIBRARY_DIRS} ${gcrypt_LIBRARY_DIRS} ${sodium_LIBRARY_DIRS}
  ${primesieve_LIBRARY_DIRS} ${xxhash_LIBRARY_DIRS})
foreach(target TBB::tbb OpenSSL::Crypto fmt::fmt)
  get_target_property(location ${target} LOCATION)
  cmake_path(GET location PARENT_PATH folder)
  list(APPEND library_hints ${folder})
endforeach()
list(APPEND library_hints ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES})
list(REMOVE_DUPLICATES library_hints)

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/pqrsa)
configure_package_config_file(pqrsa-config.cmake.in pqrsa-config.cmake
  INSTALL_DESTINATION ${package_folder} PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(pqrsa-config-version.cmake COMPATIBILITY SameMajorVersion)

install(TARGETS pqrsa_static pqrsa_shared)
install(DIRECTORY ../include/pqrsa TYPE INCLUDE)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/pqrsa-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/pqrsa-config-version.cmake
  DESTINATION ${package_folder})
