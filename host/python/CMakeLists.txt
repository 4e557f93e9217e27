# The Python package's own files: its extension module, the shared library, and the command linked with that.
find_package(Python 3.9 REQUIRED COMPONENTS Interpreter Development.Module)
if(NOT SKBUILD AND NOT nanobind_DIR)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_native NB_STATIC NB_SUPPRESS_WARNINGS NOMINSIZE bridge.cpp module.cpp numbers.cpp paillier.cpp schemes.cpp)
target_compile_options(nanobind-static PRIVATE -Wno-shadow)
set_target_properties(nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF)  # It is not ours to lint.
pqrsa_expose(_native PRIVATE)
target_include_directories(_native PRIVATE ../include)
target_link_libraries(_native PRIVATE pqrsa_shared)

add_executable(pqrsa-command $<TARGET_OBJECTS:pqrsa_main> $<TARGET_OBJECTS:pqrsa_cli>)
target_link_libraries(pqrsa-command PRIVATE pqrsa_shared fmt::fmt OpenSSL::Crypto)
set_target_properties(_native pqrsa-command PROPERTIES INSTALL_RPATH $ORIGIN)
add_custom_target(pqrsa-python DEPENDS _native pqrsa-command)

# A wheel can hold no links, so the library goes under the one name that its users ask for.
install(TARGETS _native pqrsa-command DESTINATION pqrsa COMPONENT python EXCLUDE_FROM_ALL)
install(PROGRAMS $<TARGET_FILE:pqrsa_shared> RENAME $<TARGET_SONAME_FILE_NAME:pqrsa_shared> DESTINATION pqrsa COMPONENT python EXCLUDE_FROM_ALL)
