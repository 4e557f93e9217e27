pqrsa_cuda_sources(ceiling.cu fermat.cu montgomery.cpp power.cu table_products.cu)
