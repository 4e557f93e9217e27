pqrsa_layer(pqrsa_plan attacks.cpp bench_file.cpp figures.cpp job_script.cpp prediction.cpp rates.cpp)
target_link_libraries(pqrsa_plan PUBLIC pqrsa_schemes PRIVATE pqrsa_audit pqrsa_bench nlohmann_json::nlohmann_json)

# Each job script exists once, and the program holds it as a string.
foreach(name keygen array)
  set(script_path ${PROJECT_SOURCE_DIR}/scripts/slurm/${name}.sbatch)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script_path})
  file(READ ${script_path} script)
  file(CONFIGURE OUTPUT ${name}_sbatch.inc CONTENT "R\"sbatch(@script@)sbatch\"\n" @ONLY)
endforeach()
target_include_directories(pqrsa_plan PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
