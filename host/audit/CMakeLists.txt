pqrsa_sources(sources)
pqrsa_layer(pqrsa_audit ${sources})
target_link_libraries(pqrsa_audit PUBLIC pqrsa_records pqrsa_schemes PRIVATE OpenSSL::Crypto nlohmann_json::nlohmann_json)
