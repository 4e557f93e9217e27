target_sources(pqrsa_cpu PRIVATE lone.cpp machine.cpp matrix.cpp rns.cpp)
